// Multiply-accumulates and bytes, for `inspect` and `profile`.
#pragma once

#include "nndyno/engine/models.h"
#include "nndyno/formats/work.h"

namespace nndyno {

// Each count is the mean over the runs, which are given by their inputs. Empty if the format has no counts.
std::vector<CountedLayer> count_work(const Model& model, const std::string& signature,
                                     const std::vector<std::vector<Tensor>>& runs);

std::optional<Work> work_of(const std::vector<CountedLayer>& layers, std::vector<TensorInfo> inputs);

// The inputs without the data on which no shape depends.
std::vector<Tensor> sizing_part(const std::vector<Tensor>& inputs);

}  // namespace nndyno
