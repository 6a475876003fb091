// How far an output is from the expected one, such that no part of it hides behind another. docs/eval.md has the rules.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno::agreement {

struct Distance {
  double cosine = 1;
  double relative = 0;         // the error's L2 norm over the expected values'
  std::string part;            // where that is, as "index 4 of axis 1"; empty for the whole
  std::int64_t differing = 0;  // elements

  // Keeps the lower cosine and the larger error.
  void take_worse(const Distance& other);
};

// Whether its numbers are amounts, and not indices, flags or text.
bool holds_amounts(const TensorInfo& output);

// Both take plain tensors with the same number of elements, and either both or neither of text.

// Of amounts, the worse of the whole and its worst part. An infinity that both have, as in masked scores, is passed
// over; any other, or NaN, gives NaN. Of the rest, the error is the share that differ, and the cosine the share that do
// not.
Distance distance_between(const Tensor& actual, const Tensor& expected);

// Among the slices along an axis that stand apart by their scale or their error, over the finite elements. Its error is
// 0 if there are none.
Distance worst_part(const Tensor& actual, const Tensor& expected);

}  // namespace nndyno::agreement
