#include "nndyno/engine/profile/causes.h"

#include <gtest/gtest.h>

#include "nndyno/core/containers.h"
#include "nndyno/engine/profile/placement.h"

namespace nndyno::profiling {
namespace {

// An operator, and the node of the same name.
struct Ran {
  std::string name;
  std::string type;
  double time_ns = 0;
  std::string in_file = "Conv";
  std::int64_t macs = 1000;
};

struct MadeUp {
  Result result;
  Profiled profiled;
};

// A chain of layers, on a machine whose speed differs from one process to the next.
MadeUp made_up(const std::string& hash, const std::vector<Ran>& operators) {
  MadeUp side{{.model = {.sha256 = hash}, .runtime = RuntimeRecord(), .inputs = std::vector<TensorInfo>()}};
  double total = 0;
  for (const auto& [name, type, time_ns, in_file, macs] : operators) {
    const bool product = in_file.starts_with("Conv");
    CountedLayer layer{name, in_file, name + "_out", name + "_in", product ? macs : 0, 8, 10};
    if (product) layer.product = Product::convolution;
    if (total > 0) layer.reads = {side.profiled.layers.size() - 1};
    layer.has_weights = product;
    layer.integer = in_file == "ConvInteger";
    side.profiled.layers.push_back(layer);
    side.profiled.profile.operators.push_back({.name = name, .type = type, .calls = 1, .median_ns = time_ns});
    side.profiled.by_process.push_back({time_ns, 5 * time_ns, time_ns, 2 * time_ns, time_ns});
    total += time_ns;
  }
  place_operators(side.profiled);
  side.profiled.unprofiled_ns = {total, 5 * total, total, 2 * total, total};
  side.result.latency = Latency{.median_ns = total};
  return side;
}

Explanation explained(const std::vector<Ran>& before, const std::vector<Ran>& after, Verdict verdict) {
  const MadeUp baseline = made_up("old", before);
  MadeUp ours = made_up("new", after);
  const double ratio = ours.result.latency->median_ns / baseline.result.latency->median_ns;
  ours.result.comparison = Comparison{ratio, ratio * 0.99, ratio * 1.01, verdict};
  return explain(baseline.result, baseline.profiled, ours.result, ours.profiled);
}

std::vector<CauseKind> kinds_in(const Explanation& explanation) { return mapped(explanation.causes, &TimeCause::kind); }

const std::vector<Ran> kFloats{{"a", "Conv", 100}, {"b", "Conv", 100}, {"c", "Conv", 100}};

TEST(Causes, AFasterModelIsHeldBackByWhatWasLeftInFloat) {
  const auto found =
      explained(kFloats, {{"a", "QLinearConv", 25}, {"b", "Conv", 110}, {"c", "Conv", 100}}, Verdict::faster);
  ASSERT_EQ(kinds_in(found), (std::vector{CauseKind::left_in_float, CauseKind::in_integers}));
  const TimeCause& left = found.causes[0];
  EXPECT_NEAR(left.added_ns, 10, 1e-6);
  EXPECT_NEAR(*left.missed_ns, 150, 1e-6);
  EXPECT_EQ(std::tuple(left.operators, *left.out_of, left.layers[0]), std::tuple(2, 3, "b"));
  EXPECT_NEAR(found.causes[1].added_ns, -75, 1e-6);
  EXPECT_NEAR(found.unexplained_ns, 0, 1e-6);
}

TEST(Causes, TwoKernelsForOneProductInIntegersAreOneCause) {
  const auto found =
      explained(kFloats, {{"a", "QLinearConv", 25}, {"b", "ConvInteger", 40, "ConvInteger"}, {"c", "QLinearConv", 25}},
                Verdict::faster);
  ASSERT_EQ(kinds_in(found), std::vector{CauseKind::in_integers});
  EXPECT_EQ(std::tuple(found.causes[0].operators, *found.causes[0].out_of), std::tuple(3, 3));
  EXPECT_NEAR(found.causes[0].added_ns, -210, 1e-6);
}

TEST(Causes, WhatQuantisingLeavesApartIsALostFusion) {
  const auto found =
      explained({{"a", "Conv", 100}}, {{"a", "QLinearConv", 90}, {"act", "QLinearMul", 50, "Mul"}}, Verdict::slower);
  EXPECT_EQ(kinds_in(found), (std::vector{CauseKind::lost_fusion, CauseKind::in_integers}));
}

TEST(Causes, TheProfilersCostOfACallIsNoPartOfAnOperator) {
  const auto net_times = [](double unprofiled_ns) {
    Profiled profiled = made_up("new", {{"a", "Conv", 104}, {"b", "Relu", 5, "Relu"}}).profiled;
    profiled.profile.unprofiled_median_ns = unprofiled_ns;
    take_out_cost_of_calls(profiled);
    return std::pair(profiled.by_process[0][0], profiled.by_process[1][0]);
  };
  EXPECT_EQ(net_times(101), std::pair(100.0, 1.0));
  EXPECT_EQ(net_times(120), std::pair(104.0, 5.0));
  EXPECT_EQ(net_times(50), std::pair(99.0, 0.0));
}

TEST(Causes, TheLayerThatCostsMostInFloatComesFirst) {
  const auto found =
      explained({{"a", "Conv", 100}, {"small", "Conv", 20}, {"large", "Conv", 100}},
                {{"a", "QLinearConv", 25}, {"small", "Conv", 25}, {"large", "Conv", 100}}, Verdict::faster);
  EXPECT_EQ(found.causes.at(0).layers, (std::vector<std::string>{"large", "small"}));
}

TEST(Causes, FloatIsNoFaultWhereIntegersAreSlower) {
  const auto found =
      explained(kFloats, {{"a", "Conv", 100}, {"b_quant", "ConvInteger", 700, "ConvInteger"}, {"c", "Conv", 100}},
                Verdict::slower);
  ASSERT_EQ(kinds_in(found), std::vector{CauseKind::slow_kernel});
  EXPECT_EQ(found.causes[0].types, std::vector<std::string>{"ConvInteger"});
  EXPECT_NEAR(found.causes[0].added_ns, 600, 1e-6);
}

TEST(Causes, ALayerThatWasPutInShiftsNoPair) {
  const auto found = explained(
      kFloats, {{"a", "Conv", 100}, {"new", "Conv", 90}, {"b", "Conv", 100}, {"c", "Conv", 300, "Conv", 3000}},
      Verdict::slower);
  ASSERT_EQ(kinds_in(found), std::vector{CauseKind::more_work});
  EXPECT_EQ(found.causes[0].layers, (std::vector<std::string>{"c", "new"}));
  EXPECT_EQ(found.causes[0].added_macs, 3000);
}

TEST(Causes, OperatorsInPlaceOfAFusedOneAreALostFusion) {
  const auto found =
      explained({{"a", "Conv", 100}, {"act", "Gelu", 10, "Gelu"}},
                {{"a", "Conv", 100}, {"erf", "Erf", 30, "Erf"}, {"mul", "Mul", 20, "Mul"}}, Verdict::slower);
  ASSERT_EQ(kinds_in(found), std::vector{CauseKind::lost_fusion});
  EXPECT_NEAR(found.causes[0].added_ns, 40, 1e-6);
}

TEST(Causes, AnotherTimeForTheSameKernelCountsOnlyBesideAVerdict) {
  const std::vector<Ran> after{{"a", "Conv", 100}, {"b", "Conv", 150}, {"c", "Conv", 100}};
  EXPECT_TRUE(explained(kFloats, after, Verdict::inconclusive).causes.empty());
  const auto found = explained(kFloats, after, Verdict::slower);
  ASSERT_EQ(kinds_in(found), std::vector{CauseKind::slow_kernel});
  EXPECT_EQ(found.causes[0].layers, std::vector<std::string>{"b"});
}

TEST(Placement, ProductsWithoutNamesOnParallelBranchesGetNoCount) {
  MadeUp side = made_up("", {{"a", "Conv", 1}, {"b", "Conv", 1}, {"c", "Conv", 1}, {"d", "Conv", 1}});
  side.profiled.layers[2].reads = {0};
  side.profiled.layers[3].reads = {1, 2};
  for (OperatorCost& cost : side.profiled.profile.operators)
    cost = {.name = "x", .type = "Conv", .calls = 1, .median_ns = 1};
  place_operators(side.profiled);
  EXPECT_EQ(mapped(side.profiled.profile.operators, [](const OperatorCost& cost) { return cost.macs.has_value(); }),
            (std::vector{true, false, false, true}));
}

}  // namespace
}  // namespace nndyno::profiling
