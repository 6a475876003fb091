#include "nndyno/tasks/predictions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "nndyno/core/blocks.h"
#include "nndyno/samples/fit.h"

namespace nndyno {

bool is_blank(const Tensor& output) {
  return is_float(output.info.dtype) && !output.data.empty() &&
         !any_number(output, [](double value) { return std::isfinite(value); });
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
