// One run's outputs against another's.
#pragma once

#include <functional>

#include "nndyno/agreement/policy.h"

namespace nndyno::agreement {

struct OutputError {
  const Tensor* expected = nullptr;
  const Tensor* actual = nullptr;  // null if it is missing
  TensorError error;
};

using ToleranceOf = std::function<Tolerance(const Tensor& expected)>;

// For each expected tensor, by its name or else by its place. With no tolerance, every difference counts as outside.
std::vector<OutputError> compare_outputs(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected,
                                         const ToleranceOf& tolerance_of = {});

// The error's norm over the expected one's. Indices and labels have no distance: for them it is the share that differ.
double distance(const OutputError& output);

}  // namespace nndyno::agreement
