#include "nndyno/engine/profile/matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <utility>

namespace nndyno::profiling {
namespace {

bool has_own_name(const CountedLayer& layer) { return layer.node.find(layer.type + "#") == std::string::npos; }

// A node's place in its file moves when another is put before it, and its output's name does not.
std::string lasting_name(const CountedLayer& layer) { return has_own_name(layer) ? layer.node : layer.tensor; }

// The Cast, the Mul and the Add that turn an integer product's sums back into floats.
bool rescales(const std::vector<CountedLayer>& layers, const CountedLayer& layer) {
  const std::string before = layer.type == "Add" ? "Mul" : layer.type == "Mul" ? "Cast" : "";
  return std::ranges::any_of(layer.reads, [&](std::size_t read) {
    if (layer.type == "Cast") return layers[read].integer;
    if (layer.type == "Add" && layer.reads.size() > 1 && !layers[layer.reads.back()].constant) return false;
    return layers[read].type == before && rescales(layers, layers[read]);
  });
}

// Of two operators that can be partners.
std::string kind_key(const Operator& op) {
  if (op.kernel.product) return std::string(name_of(*op.kernel.product));
  return op.kernel.stem;
}

std::optional<std::string> name_key(const Operator& op) {
  if (op.layer == nullptr) return std::nullopt;
  std::string name = lasting_name(*op.layer);
  for (const std::string_view suffix : {"_quant", "_Q4", "_Q8", "_MatMul"}) {  // of ONNX Runtime's quantisers
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  return kind_key(op) + " " + name;
}

class Matcher {
 public:
  using Key = std::function<std::optional<std::string>(const Operator&)>;

  Matcher(const std::vector<Operator>& baseline, const std::vector<Operator>& ours) {
    for (const Operator& op : baseline) baseline_.push_back(&op);
    for (const Operator& op : ours) ours_.push_back(&op);
  }

  // Operators with the same key are paired in running order. Unless they are `alike`, one more on either side would
  // shift all the pairs after it, so their numbers must agree.
  void pair_by(const Key& key, bool alike) {
    std::map<std::string, std::array<std::vector<const Operator**>, 2>> groups;
    for (std::size_t side = 0; auto* left : {&baseline_, &ours_}) {
      for (const Operator*& op : *left) {
        if (const auto name = key(*op)) groups[*name].at(side).push_back(&op);
      }
      ++side;
    }
    for (const auto& [name, group] : groups) {
      const auto& [theirs, own] = group;
      if (!alike && theirs.size() != own.size()) continue;
      for (std::size_t i = 0; i < std::min(theirs.size(), own.size()); ++i)
        matches_.push_back({std::exchange(*theirs[i], nullptr), std::exchange(*own[i], nullptr)});
    }
    std::erase(baseline_, nullptr);
    std::erase(ours_, nullptr);
  }

  std::vector<Match> with_the_rest() && {
    for (const Operator* op : baseline_) matches_.push_back({op, nullptr});
    for (const Operator* op : ours_) matches_.push_back({nullptr, op});
    return std::move(matches_);
  }

 private:
  std::vector<const Operator*> baseline_;  // those that have no partner yet
  std::vector<const Operator*> ours_;
  std::vector<Match> matches_;
};

}  // namespace

std::optional<std::int64_t> Operator::size() const {
  if (layer == nullptr || !cost->macs) return std::nullopt;
  return kernel.product ? cost->macs : layer->elements;
}

std::string Operator::name() const {
  if (layer != nullptr) return lasting_name(*layer);
  return cost->name.value_or(cost->type) + (after.empty() ? "" : " after " + after);
}

std::vector<Operator> operators_of(const Profiled& own, const Result& result, const Profiled& other) {
  // By sort, since an exporter's numbers move when a node is put in.
  using Sort = std::tuple<std::string, std::optional<std::int64_t>, std::optional<std::int64_t>>;
  std::map<Sort, int> surplus;
  std::map<Sort, int> without_operator;
  const auto sort_of = [](const CountedLayer& layer) { return std::tuple(layer.type, layer.macs, layer.elements); };
  for (const CountedLayer& layer : own.layers) ++surplus[sort_of(layer)];
  for (const CountedLayer& layer : other.layers) --surplus[sort_of(layer)];
  for (std::size_t i = 0; i < other.layers.size(); ++i)
    without_operator[sort_of(other.layers[i])] += std::ranges::count(other.places, i) == 0 ? 1 : 0;
  const std::vector<OperatorCost>& costs = own.profile.operators;
  const std::string accelerator = result.in_force ? result.in_force->accelerator : "";
  const bool delegates = std::ranges::count(costs, accelerator, &OperatorCost::ran_on) > 0;
  const bool took_nothing = result.in_force && result.in_force->delegation == Delegation::none;
  std::vector<Operator> operators;
  std::string last_product;
  for (std::size_t i = 0; i < costs.size(); ++i) {
    const CountedLayer* layer = own.places[i] ? &own.layers[*own.places[i]] : nullptr;
    Operator op{&costs[i], &own.by_process[i], layer, kernel_of(costs[i].type),
                took_nothing || (delegates && costs[i].ran_on != accelerator)};
    if (op.kernel.product) op.kernel.arithmetic = arithmetic_of(costs[i].type, layer);
    if (layer != nullptr) {
      if (op.kernel.product) op.kernel.product = layer->product;
      if (op.kernel.role == Role::other && rescales(own.layers, *layer)) op.kernel.role = Role::type_conversion;
      op.fused_in_other = surplus.at(sort_of(*layer)) <= 0 && without_operator[sort_of(*layer)] > 0;
    }
    op.after = last_product;
    if (op.kernel.product && layer != nullptr) last_product = op.name();
    operators.push_back(std::move(op));
  }
  return operators;
}

std::vector<Match> match_operators(const std::vector<Operator>& baseline, const std::vector<Operator>& ours) {
  const auto sized = [](const Matcher::Key& key) {
    return [key](const Operator& op) {
      const auto name = op.size() ? key(op) : std::nullopt;
      return name ? std::optional(fmt::format("{} {}", *op.size(), *name)) : std::nullopt;
    };
  };
  const auto unnumbered = [](const Operator& op) {
    const auto name = name_key(op);
    return name && std::isdigit(static_cast<unsigned char>(name->back())) == 0 ? name : std::nullopt;
  };
  Matcher matcher(baseline, ours);
  matcher.pair_by(sized(name_key), true);
  matcher.pair_by(unnumbered, false);
  matcher.pair_by(sized(kind_key), true);
  matcher.pair_by(name_key, false);
  matcher.pair_by([](const Operator& op) { return op.cost->type + " " + op.after; }, false);
  matcher.pair_by([](const Operator& op) { return op.cost->type; }, false);
  matcher.pair_by(kind_key, false);
  return std::move(matcher).with_the_rest();
}

}  // namespace nndyno::profiling
