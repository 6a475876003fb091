#include "nndyno/agreement/outputs.h"

#include <algorithm>

#include "nndyno/agreement/tensor_error.h"
#include "nndyno/core/composite.h"

namespace nndyno::agreement {
namespace {

// The same in any layout.
Shape sizes_of(Shape shape) {
  std::erase_if(shape, [](std::int64_t size) { return size <= 1; });
  std::ranges::sort(shape);
  return shape;
}

}  // namespace

std::vector<std::optional<std::size_t>> match_outputs(const std::vector<TensorInfo>& actual,
                                                      const std::vector<TensorInfo>& expected) {
  std::vector<std::optional<std::size_t>> places(expected.size());
  std::vector<bool> taken(actual.size());
  const auto match_by = [&](auto alike) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (std::size_t at = 0; at < actual.size() && !places[i]; ++at) {
        if (taken[at] || !alike(actual[at], expected[i])) continue;
        places[i] = at;
        taken[at] = true;
      }
    }
  };
  using Info = const TensorInfo&;
  match_by([](Info a, Info b) { return !a.name.empty() && a.name == b.name; });
  match_by([](Info a, Info b) { return find_by_name(a, {b}).has_value(); });
  if (actual.size() == expected.size()) {
    match_by([](Info a, Info b) { return sizes_of(a.shape) == sizes_of(b.shape); });
    match_by([](Info, Info) { return true; });
  }
  // A runtime may merge outputs that are the same tensor.
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!places[i]) places[i] = find_by_name(expected[i], actual);
  }
  return places;
}

std::vector<std::string> extra_outputs(const std::vector<TensorInfo>& actual, const std::vector<TensorInfo>& expected) {
  const auto places = match_outputs(expected, actual);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!places[i]) names.push_back(actual[i].name);
  }
  return names;
}

std::vector<OutputError> compare_outputs(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected,
                                         const ToleranceOf& tolerance_of) {
  const auto places = match_outputs(infos_of(outputs), infos_of(expected));
  std::vector<OutputError> errors;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!is_readable(expected[i])) continue;
    OutputError& output = errors.emplace_back(OutputError{&expected[i], nullptr, {.mismatch = "is missing"}});
    const auto at = places[i];
    if (!at) continue;
    output.actual = &outputs[*at];
    output.error = tensor_error(outputs[*at], expected[i], tolerance_of ? tolerance_of(expected[i]) : Tolerance());
  }
  return errors;
}

Distance distance_of(const Tensor& actual, const Tensor& expected, const TensorError& error) {
  if (is_composite(actual) || is_composite(expected)) return distance_of(as_plain(actual), as_plain(expected), error);
  if (!holds_amounts(expected.info))
    return {.relative =
                static_cast<double>(error.outside) / static_cast<double>(std::max<std::int64_t>(error.elements, 1))};
  Distance distance{.relative = error.relative};
  if (error.max_abs > 0) distance.take_worse(worst_part(actual, expected));
  return distance;
}

}  // namespace nndyno::agreement
