#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno {

// Seeded values that a model is likely to accept, or those that `fill` gives: "16000", "0..255", "0.6,1,0.8", or a
// string's text.
Tensor generate_tensor(const TensorInfo& info, std::uint64_t seed,
                       const std::optional<std::string>& fill = std::nullopt);

// These numbers over and over.
Tensor repeated_row(const TensorInfo& info, std::span<const double> row);

// Throws if it is past the limit for a generated input.
void check_generated_size(const TensorInfo& info);

}  // namespace nndyno
