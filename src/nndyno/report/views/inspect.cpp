#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/formats/format.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/views.h"
#include "nndyno/report/views/work.h"

namespace nndyno {
namespace {

std::string quantization_text(const TensorInfo& info) {
  if (!info.quantization || info.quantization->scales.empty()) return "";
  const auto& [scales, zero_points, axis] = *info.quantization;
  if (scales.size() > 1) return fmt::format("{} scales along axis {}", scales.size(), axis);
  return fmt::format("scale {:g}, zero point {}", scales.front(), zero_points.empty() ? 0 : zero_points.front());
}

std::vector<std::vector<std::string>> tensor_rows(const Signature& signature) {
  std::vector<std::vector<std::string>> rows;
  for (const auto* side : {&signature.inputs, &signature.outputs}) {
    for (const TensorInfo& info : *side) {
      const std::string shape = info.unknown_rank ? "any" : shape_text(info.shape, info.dim_names);
      rows.push_back({side == &signature.inputs ? "input" : "output", info.name, std::string(name_of(info.dtype)),
                      (info.bounded ? "up to " : "") + shape, quantization_text(info)});
    }
  }
  return rows;
}

std::vector<std::pair<std::string, std::int64_t>> most_first(const Counts& counts) {
  std::vector<std::pair<std::string, std::int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  return sorted;
}

std::string counts_text(const Counts& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : most_first(counts)) parts.push_back(fmt::format("{} {}", count, name));
  return parts.empty() ? "none" : join(parts);
}

Line gist_line(const Result& result) {
  const ModelSummary& summary = *result.summary;
  std::string text = fmt::format("{}: {}{}, {}", result.name, summary.quantized ? "quantised " : "",
                                 name_of(summary.format), bytes_text(result.model.size_bytes.value_or(0)));
  if (summary.signatures.size() > 1) {
    text += ", " + count_text(std::ssize(summary.signatures), format_of(summary.format).entry_point);
  } else if (!summary.signatures.empty()) {
    const Signature& only = summary.signatures.front();
    text += fmt::format("; in: {}; out: {}", tensors_text(only.inputs), tensors_text(only.outputs));
  }
  return {text};
}

void add_heaviest_layers(Page& page, const Work& work) {
  constexpr std::size_t kMostHeaviest = 5;
  std::vector<LayerWork> layers = work.layers;
  std::erase_if(layers, [](const LayerWork& layer) { return layer.macs.value_or(0) <= 0; });
  if (layers.empty()) return;
  std::ranges::stable_sort(layers, std::greater(), &LayerWork::macs);
  layers.resize(std::min(layers.size(), kMostHeaviest));
  Table table{{{"heaviest layers"}, {"type"}, {"MACs", true}, {"bytes", true}}};
  for (const LayerWork& layer : layers) {
    table.rows.push_back({shortened(layer.node, 54), layer.type, large_count_text(*layer.macs),
                          layer.bytes ? bytes_text(*layer.bytes) : "-"});
  }
  page.emplace_back(std::move(table));
}

void add_model(Page& page, const Result& result) {
  const ModelSummary& summary = *result.summary;
  page.emplace_back(Line{fmt::format("{}: {} ({}), {}", result.model.source, name_of(summary.format), summary.version,
                                     bytes_text(result.model.size_bytes.value_or(0))),
                         Tone::heading});
  if (!summary.producer.empty()) page.emplace_back(Line{"producer: " + summary.producer});
  page.emplace_back(Line{fmt::format("quantised: {}", summary.quantized ? "yes" : "no")});
  page.emplace_back(Line{"weights: " + counts_text(summary.weights)});
  if (result.work) page.emplace_back(work_line(*result.work, true));
  page.emplace_back(Line{"backends: " + counts_text(summary.backends)});
  if (!summary.external_files.empty()) page.emplace_back(Line{"files beside it: " + join(summary.external_files)});
  for (const Signature& signature : summary.signatures) {
    const std::string kind = format_of(summary.format).entry_point + " ";
    if (!signature.name.empty()) page.emplace_back(Line{kind + signature.name, Tone::heading});
    Table tensors{{{"role"}, {"name"}, {"type"}, {"shape"}}, tensor_rows(signature)};
    if (std::ranges::any_of(tensors.rows, [](const auto& row) { return !row.back().empty(); }))
      tensors.columns.push_back({"quantisation"});
    page.emplace_back(std::move(tensors));
  }
  Table operators{{{"operator"}, {"count", true}}};
  for (const auto& [type, count] : most_first(summary.operators))
    operators.rows.push_back({type, std::to_string(count)});
  page.emplace_back(std::move(operators));
  if (result.work) add_heaviest_layers(page, *result.work);
}

}  // namespace

Page inspect_answer(const Document& document) {
  constexpr std::size_t kMostLines = 8;
  Page page = failure_lines(document);
  for (const Result& result : document.results) {
    if (result.summary && page.size() < kMostLines) page.emplace_back(gist_line(result));
  }
  return page;
}

Page inspect_details(const Document& document) {
  Page page;
  for (const Result& result : document.results) {
    if (result.summary) add_model(page, result);
  }
  add_problems(page, document);
  return page;
}

Table inspect_table(const Document& document) {
  Table table{{{"model"}, {"signature"}, {"role"}, {"name"}, {"type"}, {"shape"}, {"quantisation"}}};
  for (const Result& result : document.results) {
    if (!result.summary) continue;
    for (const Signature& signature : result.summary->signatures) {
      for (std::vector<std::string>& row : tensor_rows(signature)) {
        row.insert(row.begin(), {result.name, signature.name});
        table.rows.push_back(std::move(row));
      }
    }
  }
  return table;
}

}  // namespace nndyno
