#include "nndyno/tasks/task.h"

#include <algorithm>

namespace nndyno {
namespace {

bool same_form(const TensorInfo& a, const TensorInfo& b) {
  const Quantization none;
  const Quantization& ours = a.quantization ? *a.quantization : none;
  const Quantization& theirs = b.quantization ? *b.quantization : none;
  return a.dtype == b.dtype && a.shape == b.shape && ours.scales == theirs.scales &&
         ours.zero_points == theirs.zero_points;
}

}  // namespace

bool Recipe::makes_the_same_as(const Recipe& other) const {
  return preprocess == other.preprocess && identity == other.identity &&
         std::ranges::equal(inputs, other.inputs, same_form);
}

std::vector<std::uint32_t> Task::order(std::uint64_t seed) const {
  std::vector<SampleKey> keys(sample_count());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::string name = sample_name(i);
    keys[i].hash = key_of_bytes(std::as_bytes(std::span(name))).hash;
  }
  return shuffled_order(keys, seed);
}

}  // namespace nndyno
