// Translation between ONNX Runtime's values and our tensors.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/onnxruntime/api.h"

namespace nndyno::runtimes::ort {

std::vector<TensorInfo> inputs_of(const Api& api, const OrtSession* session);
std::vector<TensorInfo> outputs_of(const Api& api, const OrtSession* session);

Owned<OrtValue> new_value(const Api& api, const NndynoTensor& like);
Owned<OrtValue> new_value(const Api& api, const TensorInfo& info, OrtAllocator* allocator);
// Of a tensor of numbers, which must outlive it.
Owned<OrtValue> view_of(const Api& api, const NndynoTensor& tensor);
// A view of so many of the last rows of a tensor in that memory. Null for 0, or if it has no more than those.
Owned<OrtValue> last_rows_of(const Api& api, OrtValue* value, const OrtMemoryInfo* memory, std::int64_t rows);
TensorInfo info_of(const Api& api, const OrtValue* value, const std::string& name);
void fill_value(const Api& api, OrtValue* value, const NndynoTensor& tensor);
// Of a tensor.
void send_value(const Api& api, OrtValue* value, const std::string& name, const NndynoSink& sink);
Tensor copy_of(const Api& api, OrtValue* value);

}  // namespace nndyno::runtimes::ort
