#include "nndyno/report/views/work.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/report/views/parts.h"

namespace nndyno {
namespace {

std::string total_text(const Work& work, std::optional<std::int64_t> LayerWork::* count, const std::string& total,
                       std::string_view what) {
  std::set<std::string> types;
  std::int64_t lacking = 0;
  for (const LayerWork& layer : work.layers) {
    if (layer.*count) continue;
    types.insert(layer.type);
    ++lacking;
  }
  if (lacking == 0) return total;
  constexpr std::int64_t kTooFew = 10;  // a total of under a tenth of the layers says nothing
  const auto counted = std::ranges::count_if(work.layers, [&](const LayerWork& layer) { return layer.*count > 0; });
  if (kTooFew * counted < lacking) return fmt::format("{} unknown", what);
  return fmt::format("{}, leaving out {} ({})", total, count_text(lacking, "layer"),
                     some_of(std::vector(types.begin(), types.end()), 3));
}

}  // namespace

std::string large_count_text(std::int64_t count) {
  const auto value = static_cast<double>(count);
  for (const auto& [size, prefix] : {std::pair(1e12, " T"), std::pair(1e9, " G"), std::pair(1e6, " M")}) {
    if (value >= size) return figure_text(value / size) + prefix;
  }
  return std::to_string(count);
}

Line work_line(const Work& work, bool advise_shapes) {
  std::string text = fmt::format(
      "work of a run: {}; {}",
      total_text(work, &LayerWork::macs, large_count_text(work.macs) + " multiply-accumulates", "multiply-accumulates"),
      total_text(work, &LayerWork::bytes, bytes_text(work.bytes) + " read and written", "bytes"));
  if (!advise_shapes) return {text};
  if (!std::ranges::all_of(work.inputs, is_static, &TensorInfo::shape))
    return {text + "; give the open sizes with --shape or --dim"};
  const auto shapes = mapped(work.inputs, [](const TensorInfo& input) { return shape_text(input.shape); });
  return {shapes.empty() ? text : text + "; for inputs of " + some_of(shapes, 3)};
}

}  // namespace nndyno
