#include "nndyno/tasks/predictions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "nndyno/samples/fit.h"

namespace nndyno {

bool is_blank(const Tensor& output) {
  if (!is_float(output.info.dtype) || output.data.empty()) return false;
  std::array<double, 64> values{};
  for (std::size_t first = 0, count = number_count(output.info); first < count; first += values.size()) {
    const auto block = std::span(values).first(std::min(values.size(), count - first));
    read_numbers(output.info.dtype, output.data, first, block);
    if (std::ranges::any_of(block, [](double value) { return std::isfinite(value); })) return false;
  }
  return true;
}

void note_chosen_output(std::size_t output, Result& result) {
  const std::vector<TensorInfo>& outputs = *result.outputs;
  result.evaluation->output = outputs[output].name;
  result.warnings.push_back(
      {Doubt::chosen_output,
       fmt::format("of the outputs {}, '{}' ({}) was scored, for its shape; --output-name names another",
                   some_of(names_of(outputs)), outputs[output].name, type_text(outputs[output]))});
}

}  // namespace nndyno
