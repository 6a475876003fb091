#include "nndyno/agreement/outputs.h"

#include <algorithm>

#include "nndyno/core/composite.h"

namespace nndyno::agreement {

std::vector<OutputError> compare_outputs(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected,
                                         const ToleranceOf& tolerance_of) {
  const std::vector<TensorInfo> infos = infos_of(outputs);
  std::vector<OutputError> errors;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!is_readable(expected[i])) continue;
    OutputError& output = errors.emplace_back(OutputError{&expected[i], nullptr, {.mismatch = "is missing"}});
    const auto at = counterpart(expected[i].info, i, expected.size(), infos);
    if (!at) continue;
    output.actual = &outputs[*at];
    output.error = tensor_error(outputs[*at], expected[i], tolerance_of ? tolerance_of(expected[i]) : Tolerance());
  }
  return errors;
}

double distance(const OutputError& output) {
  const TensorInfo info = is_composite(*output.expected) ? as_plain(*output.expected).info : output.expected->info;
  const TensorError& error = output.error;
  const bool labels = !is_float(info.dtype) && !is_complex(info.dtype) && !info.quantization;
  return labels ? static_cast<double>(error.outside) / static_cast<double>(std::max<std::int64_t>(error.elements, 1))
                : error.relative;
}

}  // namespace nndyno::agreement
