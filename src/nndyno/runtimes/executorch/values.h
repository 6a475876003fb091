// Translation between ExecuTorch's values and our tensors. An int, a double or a bool is a scalar.
#pragma once

#include <executorch/runtime/executor/method.h>

#include <functional>

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/executorch/api.h"

namespace nndyno::runtimes::pte {

// XNNPACK may read a little past the end of a tensor.
inline constexpr std::size_t kOverread = 128;

TensorInfo input_info(const et::MethodMeta& meta, std::size_t index);
TensorInfo output_info(const et::MethodMeta& meta, std::size_t index);

// Calls use(info, data) with the value in row-major order. It is copied only if it is stored in another.
void with_tensor(const et::EValue& value, const std::function<void(TensorInfo, ByteView)>& use);

// Gives `tensor` to the method, which copies it if it has planned memory for it, and else reads it from `storage`.
void set_input(et::Method& method, std::size_t index, const NndynoTensor& tensor, Bytes& storage);

}  // namespace nndyno::runtimes::pte
