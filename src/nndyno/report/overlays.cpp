// Figures for each layer, as the files that Netron and Model Explorer lay over a model's graph.
#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/report/report.h"
#include "nndyno/result/fields_json.h"

namespace nndyno {
namespace {

struct OverlaidLayer {
  std::string node;
  std::string type;
  std::string tensor;
  std::vector<std::pair<std::string, double>> figures;  // the first gives the colour

  // Of a node that its file gives no name.
  std::optional<std::int64_t> position() const {
    return node.starts_with(type + "#") ? parse_integer(node.substr(type.size() + 1)) : std::nullopt;
  }
};

struct Overlay {
  bool tflite = false;
  std::vector<OverlaidLayer> layers;
};

std::vector<OverlaidLayer> profiled_layers(const Result& result) {
  std::map<std::string, std::vector<const OperatorCost*>> by_node;
  for (const OperatorCost& cost : result.profile->operators) {
    if (cost.node) by_node[*cost.node].push_back(&cost);
  }
  std::vector<OverlaidLayer> layers;
  for (const LayerWork& layer : result.work->layers) {
    if (!by_node.contains(layer.node)) continue;
    std::vector<std::pair<std::string, double>> figures{{"time, µs", 0}, {"share of the run, %", 0}};
    for (const OperatorCost* cost : by_node[layer.node]) {
      figures[0].second += cost->median_ns.value_or(0) / 1e3;
      figures[1].second += 100 * cost->median_share.value_or(0);
      if (cost->macs_per_second) figures.emplace_back("GMAC/s", *cost->macs_per_second / 1e9);
    }
    if (layer.macs > 0) figures.emplace_back("multiply-accumulates", *layer.macs);
    if (layer.bytes) figures.emplace_back("bytes", *layer.bytes);
    layers.push_back({layer.node, layer.type, layer.tensor, std::move(figures)});
  }
  return layers;
}

std::vector<OverlaidLayer> compared_layers(const LayerDiff& diff) {
  const bool alone = std::ranges::any_of(diff.layers, [](const LayerRecord& layer) { return layer.own.has_value(); });
  std::vector<OverlaidLayer> layers;
  for (const LayerRecord& layer : diff.layers) {
    if (layer.mismatch || (alone && !layer.own)) continue;
    auto& figures = layers.emplace_back(layer.node, layer.type, layer.candidate.name).figures;
    if (alone) figures.emplace_back("own error, %", 100 * layer.own->relative);
    figures.emplace_back("total error, %", 100 * layer.total.relative);
    figures.emplace_back("largest absolute error", layer.total.max_abs);
    if (layer.total.snr_db) figures.emplace_back("SNR, dB", *layer.total.snr_db);
  }
  return layers;
}

Overlay overlay_of(const Document& document) {
  const auto has_layers = [](const Result& result) { return result.diff || result.profile; };
  const auto last = std::find_if(document.results.rbegin(), document.results.rend(), has_layers);
  Overlay overlay;
  if (last != document.results.rend()) {
    overlay.tflite = last->model.format == name_of(ModelFormat::tflite);
    if (last->diff && (overlay.tflite || last->model.format == name_of(ModelFormat::onnx)))
      overlay.layers = compared_layers(*last->diff);
    if (last->profile && last->work) overlay.layers = profiled_layers(*last);
  }
  require(!overlay.layers.empty(),
          "there are no figures to lay over a graph: they need layers of an ONNX or TFLite model");
  return overlay;
}

// The viewers print every digit.
Json rounded(double value) {
  if (std::abs(value) >= 1000 && std::abs(value) < 1e18) return std::llround(value);
  return parse_number(fmt::format("{:.4g}", value)).value_or(value);
}

}  // namespace

// Netron knows a TFLite operator by its position and an ONNX node by its name. Without one, its output must do.
std::string to_netron_attachment(const Document& document) {
  const Overlay overlay = overlay_of(document);
  Json metrics = Json::array();
  for (const OverlaidLayer& layer : overlay.layers) {
    Json entry{{"kind", "node"}, {"target", layer.node}};
    if (layer.position()) entry = {{"kind", "value"}, {"target", layer.tensor}};
    if (layer.position() && overlay.tflite)
      entry = {{"kind", "node"}, {"identifier", std::to_string(*layer.position())}};
    for (const auto& [name, value] : layer.figures) {
      entry.update({{"name", name}, {"value", rounded(value)}});
      metrics.push_back(entry);
    }
  }
  return json_text({{"signature", "netron:attachment"}, {"metrics", metrics}});
}

// Model Explorer knows a TFLite operator by its output, and its ONNX adapter a node by its name.
std::string to_model_explorer_data(const Document& document) {
  const Overlay overlay = overlay_of(document);
  Json results = Json::object();
  for (const OverlaidLayer& layer : overlay.layers) {
    if (overlay.tflite || !layer.position())
      results[overlay.tflite ? layer.tensor : layer.node] = {{"value", rounded(layer.figures.front().second)}};
  }
  require(!results.empty(), "Model Explorer finds ONNX nodes by their names, and these have none; use --netron");
  const Json gradient = Json::array({{{"stop", 0}, {"bgColor", "#ffffff"}}, {{"stop", 1}, {"bgColor", "#d55e00"}}});
  return json_text(
      {{"name", overlay.layers.front().figures.front().first}, {"results", results}, {"gradient", gradient}});
}

}  // namespace nndyno
