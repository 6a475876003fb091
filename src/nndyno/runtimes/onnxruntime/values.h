// Translation between ONNX Runtime's values and our tensors.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/onnxruntime/api.h"

namespace nndyno::runtimes::ort {

std::vector<TensorInfo> inputs_of(const Api& api, const OrtSession* session);
std::vector<TensorInfo> outputs_of(const Api& api, const OrtSession* session);

Owned<OrtValue> new_value(const Api& api, const NndynoTensor& like);
void fill_value(const Api& api, OrtValue* value, const NndynoTensor& tensor);
// Of a tensor.
void send_value(const Api& api, OrtValue* value, const std::string& name, const NndynoSink& sink);
Tensor copy_of(const Api& api, OrtValue* value);

}  // namespace nndyno::runtimes::ort
