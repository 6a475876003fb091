#include "nndyno/protocol/decoder.h"

#include <algorithm>

namespace nndyno::protocol {
namespace {

Shape shape_for(const DecoderInput& input, const DecoderRun& run) {
  const bool spans_cache = input.feed == Feed::attention || input.feed == Feed::causal_mask;
  const bool spans_tokens = input.feed == Feed::tokens || input.feed == Feed::positions || input.feed == Feed::ones;
  Shape shape = input.info.shape;
  for (std::size_t back = 0; back < shape.size(); ++back) {
    std::int64_t& size = shape[shape.size() - 1 - back];
    if (size >= 0 && !input.info.bounded) continue;
    size = 1;
    if (back == 0 && spans_cache) size = run.start + run.width;
    if (back == 0 ? spans_tokens : back == 1 && input.feed == Feed::causal_mask) size = run.width;
  }
  return shape;
}

void fill_causal_mask(std::span<double> mask, std::int64_t columns, const DecoderRun& run, bool boolean) {
  constexpr double kHidden = -30'000;  // which float16 holds too
  std::ranges::fill(mask, boolean ? 0 : kHidden);
  for (std::int64_t row = 0; row < std::ssize(mask) / columns; ++row) {
    const std::int64_t seen = std::min(run.start + row % run.width + 1, columns);
    std::ranges::fill(mask.subspan(row * columns, seen), boolean ? 1 : 0);
  }
}

}  // namespace

Tensor tensor_for(const DecoderInput& input, const DecoderRun& run) {
  const Shape shape = shape_for(input, run);
  std::vector<double> values(element_count(shape));
  const auto set_all = [&](std::int64_t value) { std::ranges::fill(values, static_cast<double>(value)); };
  switch (input.feed) {
    case Feed::tokens:
      set_all(run.padding);
      std::copy_n(run.tokens.begin(), std::min(run.tokens.size(), values.size()), values.begin());
      break;
    case Feed::positions:
    case Feed::start:  // Qwen3.5 has a row for each of time, height and width, which text gives the same positions
      for (std::int64_t i = 0; i < std::ssize(values); ++i)
        values[i] = static_cast<double>(run.start + (shape.size() == 3 ? i % shape.back() : i));
      break;
    case Feed::ones:
      set_all(1);
      break;
    case Feed::attention:
      std::fill_n(values.begin(), std::min(run.start + std::ssize(run.tokens), std::ssize(values)), 1);
      break;
    case Feed::causal_mask:
      fill_causal_mask(values, shape.back(), run, input.info.dtype == DType::bool_);
      break;
    case Feed::has_past:
      set_all(run.start > 0 ? 1 : 0);
      break;
    case Feed::rows:
      set_all(std::max<std::int64_t>(run.rows, 1));
      break;
    case Feed::zeros:
    case Feed::states:
    case Feed::source_mask:
      break;
  }
  return tensor_of_numbers({.name = input.info.name, .dtype = input.info.dtype, .shape = shape}, values);
}

Tensor as_input(Tensor tensor, const TensorInfo& input) {
  if (tensor.info.dtype != input.dtype)
    tensor = tensor_of_numbers({.dtype = input.dtype, .shape = tensor.info.shape}, real_values(tensor));
  tensor.info.name = input.name;
  return tensor;
}

}  // namespace nndyno::protocol
