// Models that are compared must do the same work, so a size that one leaves open is the one that another fixes.
#pragma once

#include "nndyno/samples/options.h"
#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {

// The inputs with those sizes filled in. What the options or the samples decide stays open.
std::vector<TensorInfo> with_peer_sizes(std::vector<TensorInfo> declared, const ModelFacts& model,
                                        const InputOptions& options);

}  // namespace nndyno
