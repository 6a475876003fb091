#pragma once

#include "nndyno/engine/models.h"
#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {

// A variant with no tokeniser or the like beside it takes that of `first`.
ModelFacts facts_of(const Model& model, const Model* first = nullptr);

}  // namespace nndyno
