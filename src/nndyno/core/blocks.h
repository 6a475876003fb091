// Walks over a tensor's numbers a block at a time, and so with no copy of them all.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "nndyno/core/tensor.h"

namespace nndyno {

inline constexpr std::size_t kNumbersInBlock = 1024;

// Whether the test holds for any of the stored numbers. It stops at the first.
template <class Test>
bool any_number(const Tensor& tensor, Test test) {
  std::array<double, kNumbersInBlock> numbers;
  for (std::size_t first = 0, count = number_count(tensor.info); first < count; first += numbers.size()) {
    const auto block = std::span(numbers).first(std::min(numbers.size(), count - first));
    read_numbers(tensor.info.dtype, tensor.data, first, block);
    if (std::ranges::any_of(block, test)) return true;
  }
  return false;
}

// Calls visit(first index, expected, actual) for each block of real values, which it may change.
template <class Visit>
void for_each_block(const Tensor& expected, const Tensor& actual, Visit visit) {
  std::array<double, kNumbersInBlock> a;
  std::array<double, kNumbersInBlock> b;
  for (std::size_t first = 0, count = number_count(expected.info); first < count; first += a.size()) {
    const std::size_t size = std::min(a.size(), count - first);
    read_real_values(expected.info, expected.data, first, std::span(a).first(size));
    read_real_values(actual.info, actual.data, first, std::span(b).first(size));
    visit(first, std::span(a).first(size), std::span(b).first(size));
  }
}

// Calls visit(index, expected, actual) for each pair of real values.
template <class Visit>
void for_each_pair(const Tensor& expected, const Tensor& actual, Visit visit) {
  for_each_block(expected, actual, [&](std::size_t first, std::span<const double> a, std::span<const double> b) {
    for (std::size_t i = 0; i < a.size(); ++i) visit(first + i, a[i], b[i]);
  });
}

// Shows each pair whose difference is not finite to visit(expected, actual), and makes it two zeros. Those add nothing
// to any sum, so the loop that follows needs no branch.
template <class Visit>
void zero_non_finite(std::span<double> expected, std::span<double> actual, Visit visit) {
  double gaps = 0;
#pragma omp simd reduction(+ : gaps)
  for (std::size_t i = 0; i < expected.size(); ++i) gaps += actual[i] - expected[i];
  if (std::isfinite(gaps)) return;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!std::isfinite(actual[i] - expected[i])) visit(std::exchange(expected[i], 0), std::exchange(actual[i], 0));
  }
}

}  // namespace nndyno
