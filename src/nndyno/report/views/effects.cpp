#include "nndyno/report/views/effects.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/result/json.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostEffects = 10;  // and those to keep in float

}  // namespace

std::string name_list(const std::vector<std::string>& names) { return "[" + join(mapped(names, json_string)) + "]"; }

void add_float_set(Page& page, const Result& result) {
  const Effects& effects = *result.diff->effects;
  const FloatSet& set = *effects.keep_float;
  const std::string limit = share_text(set.max_error);
  const std::string samples = count_text(effects.samples, "sample");
  if (!set.met) {
    page.emplace_back(Line{result.reason.value_or("no set of layers meets " + limit), Tone::bad});
    return;
  }
  if (set.exclude.empty()) {
    page.emplace_back(Line{fmt::format("keep none in float: over {} the outputs' error is {}, which is within {}",
                                       samples, share_text(effects.error), limit),
                           Tone::good});
    if (set.saved) page.emplace_back(Line{"It is saved as " + *set.saved});
    return;
  }
  page.emplace_back(
      Line{fmt::format("keep {} of {} in float: over {} the outputs' error falls from {} to {}, which is within {}",
                       std::ranges::count(effects.layers, true, &LayerEffect::keep_float),
                       count_text(std::ssize(effects.layers), "layer"), samples, share_text(effects.error),
                       share_text(set.error.value_or(0)), limit),
           Tone::good});
  page.emplace_back(Verbatim{"nodes_to_exclude=" + name_list(set.exclude)});
  page.emplace_back(Line{set.saved
                             ? "It is saved as " + *set.saved
                             : "Quantise again with these and with any that you excluded before, or add --save DIR."});
}

void add_most_harmful(Page& page, const Effects& effects) {
  if (effects.layers.empty() || !(effects.layers.front().effect > 0)) return;
  const LayerEffect& layer = effects.layers.front();
  page.emplace_back(
      Line{fmt::format("most harmful: with {} ({}) in float, the outputs' error over {} falls from {} to {}",
                       shortened(layer.exclude.empty() ? layer.node : layer.exclude.front()), layer.type,
                       count_text(effects.samples, "sample"), share_text(effects.error), share_text(layer.error))});
}

void add_effects_table(Page& page, const LayerDiff& diff) {
  const Effects& effects = *diff.effects;
  const bool modules =
      std::ranges::any_of(effects.layers, [](const LayerEffect& any) { return any.module_.has_value(); });
  Table table{{{"most harmful"},
               {"type"},
               {"weights", true},
               {"own error", true},
               {"outputs' error", true},
               {"effect", true},
               {"notes"}}};
  if (modules) table.columns.insert(table.columns.begin() + 1, {"module"});
  for (std::size_t rank = 0; const LayerEffect& layer : effects.layers) {
    if (rank++ >= kMostEffects && !layer.keep_float) continue;
    const std::optional<LayerError> own = layer.layer ? diff.layers.at(*layer.layer).own : std::nullopt;
    std::string name = shortened(layer.exclude.empty() ? layer.node : layer.exclude.front());
    if (layer.exclude.size() > 1) name += fmt::format(" and {} more", layer.exclude.size() - 1);
    auto& row = table.rows.emplace_back(std::vector<std::string>{
        name, layer.type, std::to_string(layer.weights), own ? share_text(own->relative) : "-", share_text(layer.error),
        share_text(layer.effect), layer.keep_float ? "keep in float" : ""});
    if (modules) row.insert(row.begin() + 1, shortened(layer.module_.value_or("-")));
  }
  page.emplace_back(Line{fmt::format("With one of {} in float at a time; with none, the outputs' error over {} is {}",
                                     count_text(std::ssize(effects.layers), "layer"),
                                     count_text(effects.ranked_samples.value_or(effects.samples), "sample"),
                                     share_text(effects.ranked_error.value_or(effects.error))),
                         Tone::heading});
  page.emplace_back(std::move(table));
}

}  // namespace nndyno
