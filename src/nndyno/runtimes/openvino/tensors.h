// Translation between OpenVINO's ports and tensors and ours.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/openvino/api.h"

namespace nndyno::runtimes::openvino {

std::vector<TensorInfo> inputs_of(const Api& api, const ov_model_t* model);
std::vector<TensorInfo> outputs_of(const Api& api, const ov_model_t* model);
// Returns the same call in Python, or nothing if the model has those shapes already.
std::string reshape(const Api& api, const ov_model_t* model, const std::vector<TensorInfo>& inputs);

// Room for numbers, or else a copy of the strings.
Owned<ov_tensor_t> new_tensor(const Api& api, const NndynoTensor& like);
void send_tensor(const Api& api, const ov_tensor_t* tensor, const TensorInfo& declared, const NndynoSink& sink);

}  // namespace nndyno::runtimes::openvino
