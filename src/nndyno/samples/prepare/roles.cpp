#include "nndyno/samples/prepare/roles.h"

#include <algorithm>

#include "nndyno/core/text.h"

namespace nndyno {
namespace {

bool holds_indices(const TensorInfo& input) {
  return is_integer(input.dtype) && element_size(input.dtype) >= 4 && !input.quantization;
}

// "len" is a part of too many other words.
bool has_word(const TensorInfo& input, std::initializer_list<std::string_view> words) {
  std::string name = lowercase(input.name + " " + input.alias);
  std::ranges::replace_if(name, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  const std::vector<std::string> parts = split(name, ' ');
  return std::ranges::find_first_of(parts, words) != parts.end();
}

bool is_one_for_each_item(const Shape& shape) { return shape.size() <= 1 || (shape.size() == 2 && shape[1] == 1); }

}  // namespace

bool is_named(const TensorInfo& input, std::initializer_list<std::string_view> words) {
  const std::string name = lowercase(input.name + " " + input.alias);
  return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

Role role_of(const TensorInfo& input) {
  if (input.quantization || element_size(input.dtype) == 0) return Role::data;
  if (is_named(input, {"mask"})) return Role::mask;
  if (input.shape.size() <= 1 && (has_word(input, {"sr"}) || is_named(input, {"sample_rate", "sampling_rate"})))
    return Role::sample_rate;
  if (!holds_indices(input)) return Role::data;
  if (is_named(input, {"type", "segment"})) return Role::types;
  if (is_named(input, {"position"}) && !input.shape.empty()) return Role::positions;
  const bool length = has_word(input, {"len", "lens", "length", "lengths", "seqlen"}) &&
                      !has_word(input, {"max", "min", "past", "total"});
  return length && is_one_for_each_item(input.shape) ? Role::length : Role::data;
}

bool takes_text(const TensorInfo& input) {
  return input.dtype == DType::string ||
         (holds_indices(input) && role_of(input) == Role::data && (input.unknown_rank || !input.shape.empty()));
}

bool is_setting(const TensorInfo& input) {
  constexpr std::int64_t kMost = 4;
  const bool few = input.shape.empty() || (input.shape.size() == 1 && input.shape[0] >= 0 && input.shape[0] <= kMost);
  return few && !input.unknown_rank && !input.quantization && element_size(input.dtype) > 0;
}

std::size_t time_axis(const TensorInfo& declared) {
  const Shape& shape = declared.shape;
  if (shape.size() <= 1) return 0;
  const auto dynamic = std::find(shape.begin() + 1, shape.end(), kDynamic);
  if (dynamic != shape.end()) return dynamic - shape.begin();
  return shape.size() == 3 && shape[1] == 1 ? 2 : 1;
}

}  // namespace nndyno
