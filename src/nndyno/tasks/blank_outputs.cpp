#include "nndyno/tasks/blank_outputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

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

void BlankOutputs::add(const Task& task, const Sample& sample, const std::vector<Tensor>& outputs) {
  const auto blank = std::ranges::find_if(outputs, is_blank);
  if (blank == outputs.end() || count_++ > 0) return;
  output_ = blank->info.name;
  sample_ = task.sample_name(sample.index);
}

std::optional<std::string> BlankOutputs::problem() const {
  if (count_ == 0) return std::nullopt;
  return fmt::format("an output is all NaN or infinity on {} of the samples; the first is '{}', on {}", count_, output_,
                     sample_);
}

}  // namespace nndyno
