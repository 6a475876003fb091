#include "nndyno/measure/suite/golden.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/agreement/distance.h"
#include "nndyno/agreement/tensor_error.h"
#include "nndyno/core/composite.h"
#include "nndyno/core/containers.h"
#include "nndyno/result/in_force.h"

namespace nndyno::suites {
namespace {

using agreement::step_of;

bool holds_strings(const Tensor& tensor) {
  return (is_composite(tensor) ? as_plain(tensor).info.dtype : tensor.info.dtype) == DType::string;
}

Match match_of(const Golden& golden, const std::vector<Tensor>& outputs) {
  Match match{.name = golden.tensor.info.name, .expected = golden.tensor};
  const std::size_t at = find_by_name(golden.tensor.info, infos_of(outputs)).value_or(golden.position);
  if (at >= outputs.size()) {
    if (match.name.empty()) match.name = std::to_string(golden.position);
    match.error.mismatch = "is missing";
    return match;
  }
  match.actual = &outputs[at];
  const TensorInfo& actual = outputs[at].info;
  TensorInfo& expected = match.expected.info;
  match.name = actual.name;
  if (!is_readable(outputs[at]))
    throw Error(ErrorKind::unsupported,
                fmt::format("output '{}' is not a tensor of a type that nndyno can read", actual.name));
  if (golden.raw && golden.tensor.data.size() != outputs[at].data.size()) {
    match.error.mismatch = fmt::format("is {}, {} bytes, and its golden file has {} for each step", type_text(actual),
                                       outputs[at].data.size(), golden.tensor.data.size());
  } else if (golden.raw) {
    expected = actual;
  }
  // A sequence of one step may be stacked or not.
  if (expected.shape.size() == actual.shape.size() + 1 && expected.shape.front() == 1 && golden.may_be_stacked)
    expected.shape.erase(expected.shape.begin());
  if (holds_bits_of(expected.dtype, actual.dtype)) expected.dtype = actual.dtype;
  if (expected.dtype == actual.dtype) expected.quantization = actual.quantization;
  return match;
}

std::string problem_of(const Match& match) {
  const TensorError& error = match.error;
  if (error.mismatch) return *error.mismatch;
  if (error.non_finite > 0) {
    return fmt::format("differs in NaN or infinity at {} of {} elements, first at {}", error.non_finite, error.elements,
                       error.worst_index);
  }
  if (match.harmed_part) return *match.harmed_part;
  std::string count =
      fmt::format("is off at {} of {} elements, most at {}", error.outside, error.elements, error.worst_index);
  if (holds_strings(match.expected)) return count;
  if (const double step = step_of(match.actual->info); step > 0) {
    return fmt::format("{}, by {:.0f} steps; {:.0f} are allowed", count, error.max_abs / step,
                       match.tolerance.atol / step);
  }
  return fmt::format("{}, by {:.3g}; atol is {:.3g} and rtol {:.3g}", count, error.max_abs, match.tolerance.atol,
                     match.tolerance.rtol);
}

}  // namespace

Tolerance GoldenCheck::tolerance_for(const Tensor& expected) const {
  return agreement::against_golden(expected, limits_, job_.model->summary.quantized,
                                   float_precision(job_.result.in_force));
}

void GoldenCheck::check_parts(Match& match) const {
  const auto most = agreement::part_against_golden(match.expected, limits_, job_.model->summary.quantized,
                                                   float_precision(job_.result.in_force));
  if (!most || !match.error.passed() || match.error.max_abs == 0 || is_composite(*match.actual)) return;
  const agreement::Distance part = agreement::worst_part(*match.actual, match.expected);
  if (part.relative <= *most) return;
  match.error.outside = part.differing;
  match.harmed_part =
      fmt::format("is off by {:.3g}% at {}, and {:.3g}% is allowed", 100 * part.relative, part.part, 100 * *most);
}

std::vector<Match> GoldenCheck::add(const std::vector<Tensor>& outputs, const std::vector<Golden>& golden,
                                    const std::string& where) {
  std::vector<Match> matches;
  for (const Golden& one : golden) {
    Match& match = matches.emplace_back(match_of(one, outputs));
    if (!match.error.mismatch) {
      match.tolerance = tolerance_for(match.expected);
      match.error = tensor_error(*match.actual, match.expected, match.tolerance);
      check_parts(match);
    }
    sum_up(match, where);
  }
  for (const Tensor& output : outputs) output_names_.insert(output.info.name);
  return matches;
}

void GoldenCheck::sum_up(const Match& match, const std::string& where) {
  auto found = std::ranges::find(sums_, match.name, [](const Sum& sum) { return sum.check.output; });
  Sum& sum = found != sums_.end() ? *found : sums_.emplace_back(Sum{{.output = match.name, .passed = true}});
  const TensorError& error = match.error;
  TensorError& total = sum.check.error;
  if (!total.mismatch) total.mismatch = error.mismatch;
  if (error.max_abs > total.max_abs) total.worst_index = error.worst_index;
  total.elements += error.elements;
  total.outside += error.outside;
  total.non_finite += error.non_finite;
  total.max_abs = std::max(total.max_abs, error.max_abs);
  total.relative = std::max(total.relative, error.relative);
  total.passing_atol = std::max(total.passing_atol, error.passing_atol);
  sum.squares += error.mse * static_cast<double>(error.elements);
  total.mse = sum.squares / static_cast<double>(std::max<std::int64_t>(total.elements, 1));
  if (match.actual != nullptr && step_of(match.actual->info) > 0)
    sum.check.max_steps = std::round(total.max_abs / step_of(match.actual->info));
  // An atol applies to every input and every output, and takes the default rtol away.
  const bool by_steps = limits_.steps && step_of(match.expected.info) > 0;
  const bool beyond_atol = by_steps || error.mismatch || error.non_finite > 0 || holds_strings(match.expected);
  if (beyond_atol && !error.passed()) passing_atol_.reset();
  if (!beyond_atol && passing_atol_)
    passing_atol_ = std::max(*passing_atol_, limits_.rtol ? error.passing_atol : error.max_abs);
  if (error.passed()) return;
  sum.check.passed = false;
  const std::string problem = fmt::format("{}: output '{}' {}", where, match.name, problem_of(match));
  if (!sum.problem) sum.problem = problem;
  if (!sum.gross_problem && (error.mismatch || error.non_finite > 0)) sum.gross_problem = problem;
}

std::vector<OutputCheck> GoldenCheck::checks() const { return mapped(sums_, &Sum::check); }

std::vector<std::string> GoldenCheck::problems(bool values, bool with_advice) const {
  std::vector<std::string> problems;
  for (const Sum& sum : sums_) {
    if (const auto& problem = values ? sum.problem : sum.gross_problem) problems.push_back(*problem);
  }
  if (with_advice && !problems.empty() && passing_atol_)
    problems.back() += fmt::format("; for the whole test, an atol of {:.3g} would pass", *passing_atol_ * 1.006);
  return problems;
}

std::vector<std::string> GoldenCheck::unchecked_outputs() const {
  std::set<std::string> names = sums_.empty() ? std::set<std::string>() : output_names_;
  for (const Sum& sum : sums_) names.erase(sum.check.output);
  return {names.begin(), names.end()};
}

std::vector<Golden> as_golden(std::vector<Tensor> outputs) {
  std::vector<Golden> golden;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_readable(outputs[i])) golden.push_back({.tensor = std::move(outputs[i]), .position = i});
  }
  return golden;
}

}  // namespace nndyno::suites
