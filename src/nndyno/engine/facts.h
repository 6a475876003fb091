#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {

ModelFacts facts_of(const Model& model);

// With what it needs of the jobs that it is compared with, among which it may be itself.
ModelFacts facts_of(const Job& job, std::span<const Job* const> peers);

}  // namespace nndyno
