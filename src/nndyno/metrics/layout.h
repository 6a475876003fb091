#pragma once

#include <optional>

#include "nndyno/core/tensor.h"

namespace nndyno {

// Where a format usually keeps a tensor's channels.
enum class Channels { first, last };

// `tensor` in `shape`, if the two differ only in axes of size 1 or in having their channels first or last. A shape
// such as 1x8x8x8 fits in every way, and then `from` and `to` decide.
std::optional<Tensor> in_layout(const Tensor& tensor, const Shape& shape, Channels from, Channels to);

// The same real values, as nearly as the type and quantisation of `like` can store them.
Tensor stored_like(Tensor tensor, const TensorInfo& like);

bool same_storage(const TensorInfo& a, const TensorInfo& b);

}  // namespace nndyno
