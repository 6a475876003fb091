#include "nndyno/samples/generate.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <random>

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostBytes = 1ULL << 32;

bool is_whole(DType dtype) { return is_integer(dtype) || dtype == DType::bool_; }

Range default_range(const TensorInfo& info) {
  const std::string name = lowercase(info.name);
  const auto named = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (named("mask") && !info.quantization) return {1, 1};
  if (!is_whole(info.dtype)) return {0, 1};  // not negative, for logarithms and roots
  if (info.quantization || element_size(info.dtype) == 1) return integer_range(info.dtype);
  if (named("type") || named("segment")) return {0, 0};
  if (named("ids") || named("token")) return {0, 9};
  return element_count(info.shape) == 1 ? Range{1, 1} : Range{0, 1};  // a lone integer is often a length or a divisor
}

Range parse_fill(const TensorInfo& info, const std::string& fill) {
  const auto number = [](std::string_view text) {
    const auto flag = parse_bool(trim(text));
    return flag ? std::optional<double>(*flag) : parse_number(trim(text));
  };
  const auto dots = fill.find("..");
  const auto low = number(fill.substr(0, dots));
  const auto high = dots == std::string::npos ? low : number(fill.substr(dots + 2));
  if (!low || !high || *low > *high) {
    throw bad_input(
        fmt::format("--fill {}={}: write a number or a rising range, like 16000 or 0..255", info.name, fill));
  }
  if (is_whole(info.dtype)) {
    const Range holds = integer_range(info.dtype);
    if (*low < holds.low || *high > holds.high || *low != std::floor(*low) || *high != std::floor(*high)) {
      throw bad_input(fmt::format("--fill {}={}: this input is {}, which holds whole numbers from {:.0f} to {:.0f}",
                                  info.name, fill, name_of(info.dtype), holds.low, holds.high));
    }
  }
  return {*low, *high};
}

Bytes generate_strings(std::size_t count, std::mt19937_64& random, const std::optional<std::string>& fill) {
  constexpr std::array kWords{"the", "quick", "model", "runs", "on", "a", "small", "device"};
  std::vector<std::string> strings(count);
  for (std::string& text : strings) text = fill.value_or(kWords[random() % kWords.size()]);
  return pack_strings(strings);
}

// The standard's distributions differ between libraries; this gives the same values everywhere.
Bytes generate_numbers(const TensorInfo& info, std::mt19937_64& random, Range range) {
  constexpr std::size_t kBlock = 1 << 14;
  const bool whole = is_whole(info.dtype);
  const std::size_t count = element_count(info.shape);
  Bytes data;
  data.reserve(byte_size(info));
  std::vector<double> numbers;
  for (std::size_t first = 0; first < count; first += kBlock) {
    const TensorInfo block{.dtype = info.dtype, .shape = {static_cast<std::int64_t>(std::min(kBlock, count - first))}};
    numbers.resize(number_count(block));
    for (double& number : numbers) {
      const double share = static_cast<double>(random() >> 11) * 0x1p-53;
      number = whole ? range.low + std::floor(share * (range.high - range.low + 1))
                     : std::lerp(range.low, range.high, share);
    }
    const Bytes bytes = tensor_of_numbers(block, numbers).data;
    data.insert(data.end(), bytes.begin(), bytes.end());
  }
  return data;
}

// "0.6,1,0.8"
std::vector<double> listed_values(const TensorInfo& info, const std::string& fill) {
  std::vector<double> values;
  for (const std::string& part : split(fill, ',')) {
    const Range range = parse_fill(info, part);
    if (range.low != range.high)
      throw bad_input(fmt::format("--fill {}={}: a list cannot hold a range", info.name, fill));
    values.push_back(range.low);
  }
  if (values.size() != number_count(info) && (info.shape.empty() || std::ssize(values) != info.shape.back())) {
    throw bad_input(fmt::format("--fill {}={}: that is {} values, and the input is {}", info.name, fill, values.size(),
                                type_text(info)));
  }
  return values;
}

}  // namespace

void check_generated_size(const TensorInfo& info) {
  if ((info.dtype == DType::string ? element_count(info.shape) * sizeof(std::string) : byte_size(info)) > kMostBytes) {
    throw bad_input(fmt::format("input '{}' ({}) would be larger than 4 GiB", info.name, type_text(info)));
  }
}

Tensor repeated_row(const TensorInfo& info, std::span<const double> row) {
  check_generated_size(info);
  Tensor tensor{info, Bytes(byte_size(info))};
  const DType stored = info.dtype == DType::complex64    ? DType::float32
                       : info.dtype == DType::complex128 ? DType::float64
                                                         : info.dtype;
  const Bytes bytes = tensor_of_numbers({.dtype = stored, .shape = {std::ssize(row)}}, row).data;
  for (std::size_t i = 0; i < tensor.data.size(); ++i) tensor.data[i] = bytes[i % bytes.size()];
  return tensor;
}

Tensor generate_tensor(const TensorInfo& info, std::uint64_t seed, const std::optional<std::string>& fill) {
  if (info.dtype == DType::other) {
    throw Error(
        ErrorKind::unsupported,
        fmt::format("input '{}' is not a tensor of a type that nndyno can generate; give a sequence, a map or an "
                    "optional to --input as ONNX's .pb",
                    info.name));
  }
  const bool strings = info.dtype == DType::string;
  check_generated_size(info);
  if (!strings && fill && fill->find(',') != std::string::npos) return repeated_row(info, listed_values(info, *fill));
  std::mt19937_64 random(seed);
  if (strings) return {info, generate_strings(element_count(info.shape), random, fill)};
  return {info, generate_numbers(info, random, fill ? parse_fill(info, *fill) : default_range(info))};
}

}  // namespace nndyno
