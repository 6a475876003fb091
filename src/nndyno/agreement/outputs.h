// One run's outputs against another's.
#pragma once

#include <functional>

#include "nndyno/agreement/distance.h"
#include "nndyno/agreement/policy.h"

namespace nndyno::agreement {

struct OutputError {
  const Tensor* expected = nullptr;
  const Tensor* actual = nullptr;  // null if it is missing
  TensorError error;
};

using ToleranceOf = std::function<Tolerance(const Tensor& expected)>;

// For each expected output, its place among the actual ones. Names decide. Those that have no namesake are paired in
// their order, with one of the same sizes if there is any.
std::vector<std::optional<std::size_t>> match_outputs(const std::vector<TensorInfo>& actual,
                                                      const std::vector<TensorInfo>& expected);

// The names of the actual outputs that are matched with none.
std::vector<std::string> extra_outputs(const std::vector<TensorInfo>& actual, const std::vector<TensorInfo>& expected);

// For each expected tensor. With no tolerance, every difference counts as outside.
std::vector<OutputError> compare_outputs(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected,
                                         const ToleranceOf& tolerance_of = {});

// As distance_between, without the cosine, for two that `error` has compared.
Distance distance_of(const Tensor& actual, const Tensor& expected, const TensorError& error);

}  // namespace nndyno::agreement
