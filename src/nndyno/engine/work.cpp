#include "nndyno/engine/work.h"

#include <algorithm>
#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/formats/format.h"

namespace nndyno {
namespace {

bool sized_alike(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  return std::ranges::equal(
      a, b, [](const Tensor& x, const Tensor& y) { return x.info.shape == y.info.shape && x.data == y.data; });
}

void move_towards(std::optional<std::int64_t>& mean, std::optional<std::int64_t> count, double share) {
  mean =
      mean && count ? std::optional(*mean + std::llround(static_cast<double>(*count - *mean) * share)) : std::nullopt;
}

}  // namespace

std::vector<CountedLayer> count_work(const Model& model, const std::string& signature,
                                     const std::vector<std::vector<Tensor>>& runs) {
  const auto count = format_of(model.summary.format).count_work;
  if (count == nullptr || model.parts) return {};
  std::vector<CountedLayer> mean;
  double counted = 0;
  for (auto run = runs.begin(); run != runs.end(); ++run) {
    const auto alike = [&](const std::vector<Tensor>& other) { return sized_alike(*run, other); };
    if (std::any_of(runs.begin(), run, alike)) continue;
    const std::vector<CountedLayer> layers = count(model.path, signature, *run);
    if (run == runs.begin()) mean = layers;
    if (!std::ranges::equal(mean, layers, {}, &CountedLayer::node, &CountedLayer::node)) return {};  // another branch
    const auto times = static_cast<double>(std::ranges::count_if(runs, alike));
    counted += times;
    for (std::size_t i = 0; i < mean.size(); ++i) {
      for (const auto member : {&CountedLayer::macs, &CountedLayer::bytes, &CountedLayer::elements})
        move_towards(mean[i].*member, layers[i].*member, times / counted);
    }
  }
  return mean;
}

std::optional<Work> work_of(const std::vector<CountedLayer>& layers, std::vector<TensorInfo> inputs) {
  if (layers.empty()) return std::nullopt;
  Work work{std::move(inputs)};
  for (const CountedLayer& layer : layers) {
    work.layers.push_back({layer.node, layer.type, layer.tensor, layer.macs, layer.bytes});
    if (__builtin_add_overflow(work.macs, layer.macs.value_or(0), &work.macs) ||
        __builtin_add_overflow(work.bytes, layer.bytes.value_or(0), &work.bytes))
      return std::nullopt;
    work.layers_without_macs += layer.macs ? 0 : 1;
    work.layers_without_bytes += layer.bytes ? 0 : 1;
  }
  return work;
}

std::vector<Tensor> sizing_part(const std::vector<Tensor>& inputs) {
  constexpr std::size_t kMostBytes = 32;  // a flag, a rate, or a list of sizes
  return mapped(inputs,
                [](const Tensor& input) { return input.data.size() <= kMostBytes ? input : Tensor{input.info}; });
}

}  // namespace nndyno
