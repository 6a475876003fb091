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
  return preprocess == other.preprocess && std::ranges::equal(inputs, other.inputs, same_form);
}

}  // namespace nndyno
