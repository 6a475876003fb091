// Translation between ONNX Runtime's sequences, maps and optionals, and our composites.
#pragma once

#include "nndyno/runtimes/onnxruntime/values.h"

namespace nndyno::runtimes::ort {

// Null for an empty optional.
Owned<OrtValue> composite_input(const Api& api, const OrtSession* session, std::size_t index, ByteView data);

// It has no data if it holds a type that we lack.
Tensor composite_output(const Api& api, const OrtSession* session, std::size_t index, OrtValue* value);

}  // namespace nndyno::runtimes::ort
