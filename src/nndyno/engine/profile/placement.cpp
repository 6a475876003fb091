#include "nndyno/engine/profile/placement.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/engine/profile/kernel.h"

namespace nndyno::profiling {
namespace {

// A delegate's operators have only numbers, and keep the file's order.
bool is_numbered(const OperatorCost& cost) {
  const std::string name = cost.name.value_or("");
  return name.starts_with(cost.ran_on + "_") && parse_integer(name.substr(cost.ran_on.size() + 1));
}

// Runtimes give a node without a name its type and a number.
std::optional<std::size_t> number_in(const OperatorCost& cost) {
  const std::string name = cost.name.value_or("");
  return name.starts_with(cost.type + "_") ? parse_integer(name.substr(cost.type.size() + 1)) : std::nullopt;
}

class Placer {
 public:
  explicit Placer(Profiled& profiled)
      : costs_(profiled.profile.operators),
        layers_(profiled.layers),
        places_(profiled.places),
        kernels_(mapped(costs_, [](const OperatorCost& cost) { return kernel_of(cost.type); })) {
    places_.assign(costs_.size(), std::nullopt);
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      names_.emplace(layers_[i].node, i);
      if (layers_[i].product) unclaimed_.insert(i);
    }
    for (std::size_t i = 0; i < layers_.size(); ++i) names_.emplace(layers_[i].tensor, i);
    numbers_are_places_ = std::ranges::all_of(costs_, [&](const OperatorCost& cost) {
      const auto number = number_in(cost);
      return !number || names_.contains(*cost.name) ||
             (*number < layers_.size() && layers_[*number].node.starts_with(cost.type + "#"));
    });
  }

  void place() {
    const auto named = mapped(costs_, [&](const OperatorCost& cost) { return layer_named_in(cost); });
    for (std::size_t i = 0; i < costs_.size(); ++i) {
      if (!kernels_[i].product) places_[i] = named[i];
      if (kernels_[i].product && named[i] && unclaimed_.erase(*named[i]) > 0) places_[i] = named[i];
    }
    for (std::size_t i = 0; i < costs_.size(); ++i) {
      if (!places_[i] && named[i]) places_[i] = claim_product_before(*named[i]);
    }
    std::erase_if(unclaimed_, [&](std::size_t layer) { return layers_[layer].constant; });  // they are computed once
    place_in_order();
    for (std::size_t i = 0; i < costs_.size(); ++i) {
      if (places_[i]) add_counts(i);
    }
  }

 private:
  // Runtimes name an operator after a node or its output, and add to that: "conv1_token_3", "relu_output_nchwc".
  std::optional<std::size_t> layer_named_in(const OperatorCost& cost) const {
    if (!cost.name || is_numbered(cost)) return std::nullopt;
    constexpr std::string_view kFused = "fused ";
    const std::string name = cost.name->substr(cost.name->starts_with(kFused) ? kFused.size() : 0);
    if (const auto number = number_in(cost); number && !names_.contains(name))
      return numbers_are_places_ ? number : std::nullopt;
    for (std::size_t size = name.size(); size > 0 && size != std::string::npos;
         size = name.find_last_of("_/", size - 1)) {
      if (const auto layer = value_at(names_, name.substr(0, size))) return layer;
    }
    return std::nullopt;
  }

  // A product that has taken in the bias and the activation after it may bear the last one's name.
  std::optional<std::size_t> claim_product_before(std::size_t last) {
    constexpr int kMostFused = 8;
    std::set<std::size_t> reached{last};
    for (int step = 0; step < kMostFused; ++step) {
      std::vector<std::size_t> found;
      for (const std::size_t layer : std::exchange(reached, {})) {
        if (unclaimed_.contains(layer)) found.push_back(layer);
        if (!layers_[layer].product) reached.insert(layers_[layer].reads.begin(), layers_[layer].reads.end());
      }
      if (found.size() > 1) break;
      if (!found.empty()) return unclaimed_.extract(found.front()).value();
    }
    return std::nullopt;
  }

  std::vector<bool> ancestors_of(std::size_t layer) const {
    std::vector<bool> ancestors(layers_.size());
    for (std::size_t at = layer + 1; at-- > 0;) {
      if (at != layer && !ancestors[at]) continue;
      for (const std::size_t read : layers_[at].reads) ancestors[read] = true;
    }
    return ancestors;
  }

  // If there are as many products left on each side, each operator takes the first one that could have run by then.
  void place_in_order() {
    std::size_t unplaced = 0;
    std::set<std::size_t> awaited = unclaimed_;
    for (std::size_t i = 0; i < costs_.size(); ++i) {
      unplaced += kernels_[i].product && !places_[i] ? 1 : 0;
      if (places_[i] && costs_[i].type == layers_[*places_[i]].type) awaited.insert(*places_[i]);
    }
    if (unplaced != unclaimed_.size()) return;
    std::map<std::size_t, std::vector<bool>> ancestors;
    for (const std::size_t layer : unclaimed_) ancestors[layer] = ancestors_of(layer);
    std::vector<std::optional<std::size_t>> places = places_;
    std::set<std::size_t> left = unclaimed_;
    for (std::size_t i = 0; i < costs_.size(); ++i) {
      if (kernels_[i].product && !places[i]) {
        const auto next = std::ranges::find_if(left, [&](std::size_t layer) {
          return std::ranges::none_of(awaited, [&](std::size_t other) { return ancestors[layer][other]; });
        });
        // A convolution with a window of one may run as a matrix product, but not the reverse.
        if (next == left.end() ||
            (kernels_[i].product == Product::convolution && layers_[*next].product != Product::convolution))
          return;
        const std::size_t layer = *(places[i] = left.extract(next).value());
        const auto in_line = [&](std::size_t other) {
          return other == layer || ancestors[layer][other] || ancestors[other][layer];
        };
        if (!is_numbered(costs_[i]) && !std::ranges::all_of(unclaimed_, in_line)) doubtful_.insert(i);
      }
      if (places[i]) awaited.erase(*places[i]);
    }
    for (std::size_t i = 0; i < costs_.size(); ++i) places_[i] = doubtful_.contains(i) ? std::nullopt : places[i];
    unclaimed_.clear();
  }

  // A runtime may run the products of one tensor as one, under the name of any of them.
  bool may_hold_others(const CountedLayer& layer) const {
    return std::ranges::any_of(unclaimed_, [&](std::size_t other) { return layers_[other].source == layer.source; });
  }

  void add_counts(std::size_t i) {
    OperatorCost& cost = costs_[i];
    const CountedLayer& layer = layers_[*places_[i]];
    const Kernel& kernel = kernels_[i];
    const Kernel in_file = kernel_of(layer.type);
    cost.node = layer.node;
    if (kernel.product ? may_hold_others(layer) : kernel.stem != in_file.stem) return;
    if (std::abs(cost.calls - 1) > 1e-9) return;
    cost.macs = layer.macs;
    // The file's tensors are not those of an operator that has taken in their conversions.
    const bool as_stored = kernel.product ? arithmetic_of(cost.type, &layer) == arithmetic_of(layer.type, &layer)
                                          : kernel.arithmetic != Arithmetic::integers || cost.type == layer.type;
    if (as_stored) cost.bytes = layer.bytes;
    if (*cost.median_ns <= 0) return;
    if (cost.macs > 0) cost.macs_per_second = 1e9 * static_cast<double>(*cost.macs) / *cost.median_ns;
    if (cost.bytes) cost.bytes_per_second = 1e9 * static_cast<double>(*cost.bytes) / *cost.median_ns;
  }

  std::vector<OperatorCost>& costs_;
  const std::vector<CountedLayer>& layers_;
  std::vector<std::optional<std::size_t>>& places_;
  std::vector<Kernel> kernels_;
  std::unordered_map<std::string, std::size_t> names_;
  bool numbers_are_places_ = false;  // among the file's layers, as ONNX Runtime's are unless the file is unsorted
  std::set<std::size_t> unclaimed_;  // the file's products that no operator stands for
  std::set<std::size_t> doubtful_;   // operators on parallel branches, which a runtime may take in any order
};

}  // namespace

void place_operators(Profiled& profiled) { Placer(profiled).place(); }

}  // namespace nndyno::profiling
