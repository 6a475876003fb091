#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nndyno {

using Shape = std::vector<std::int64_t>;  // empty for a scalar

inline constexpr std::int64_t kDynamic = -1;

bool is_static(const Shape& shape);

// Throws for a dynamic dimension, and beyond 2^40 elements.
std::size_t element_count(const Shape& shape);

// "1x3x?x?", with a dynamic dimension's name where it has one, or "scalar".
std::string shape_text(const Shape& shape, const std::vector<std::string>& dim_names = {});

// Reads "1x128", "1,128", "[1, 128]" or "scalar".
Shape parse_shape(std::string_view text);

}  // namespace nndyno
