#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {

ModelFacts facts_of(const Model& model);

// The files beside a model that say how it is fed and read.
std::vector<std::string> companion_names();

// With what it needs of the jobs that it is compared with, among which it may be itself.
ModelFacts facts_of(const Job& job, std::span<const Job* const> peers);

// For a job whose outputs are held to the first's. Equal scores are other answers if their classes have moved.
void warn_of_moved_classes(Job& job, const Job& first);

}  // namespace nndyno
