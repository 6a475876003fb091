#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "nndyno/stats/rounds.h"

namespace nndyno {
namespace {

Distribution distribution_of(const std::vector<std::int64_t>& values) {
  Distribution distribution;
  distribution.add(std::vector<Duration>(values.begin(), values.end()));
  return distribution;
}

std::vector<std::int64_t> one_to(std::int64_t last, std::int64_t step = 1) {
  std::vector<std::int64_t> values;
  for (std::int64_t i = 1; i <= last; ++i) values.push_back(i * step);
  return values;
}

TEST(Distribution, MatchesAHandCalculation) {
  const Distribution runs = distribution_of({9, 2, 4, 4, 5, 4, 5, 7});
  EXPECT_DOUBLE_EQ(runs.mean(), 5);
  EXPECT_DOUBLE_EQ(*runs.deviation(), std::sqrt(32.0 / 7));
  EXPECT_DOUBLE_EQ(runs.quantile(0.5), 4.5);
  EXPECT_EQ(runs.min(), 2);
  EXPECT_EQ(runs.max(), 9);
}

TEST(Distribution, LeavesOutAPercentileWithTooFewBehindIt) {
  EXPECT_FALSE(distribution_of(one_to(99)).tail_quantile(0.9));
  EXPECT_DOUBLE_EQ(*distribution_of(one_to(100)).tail_quantile(0.9), 90.1);
  EXPECT_FALSE(distribution_of(one_to(999)).tail_quantile(0.99));
  EXPECT_FALSE(distribution_of({5}).deviation());
}

TEST(Distribution, StaysCloseWhenItTurnsCoarse) {
  const Distribution runs = distribution_of(one_to(100001, 1000));
  EXPECT_NEAR(runs.quantile(0.5), 50001000, 50001000 * 3e-4);
  EXPECT_EQ(runs.max(), 100001000);
  EXPECT_LT(runs.histogram().counts.size(), 3000);
}

TEST(Interval, MatchesStudentsTable) {
  EXPECT_NEAR(t_factor(4), 2.776, 1e-3);
  const std::vector<double> values{std::exp(1), std::exp(2), std::exp(3)};
  EXPECT_NEAR(std::log(geometric_mean(values).interval->high), 2 + 4.303 / std::sqrt(3), 1e-3);
  EXPECT_FALSE(geometric_mean(std::span(values).first(2)).interval);
}

TEST(Verdict, NeedsBothEvidenceAndSize) {
  const auto verdict = [](double low, double ratio, double high) {
    return verdict_of({ratio, Bounds{low, high}}, 0.01);
  };
  EXPECT_EQ(verdict(1.005, 1.02, 1.035), Verdict::slower);
  EXPECT_EQ(verdict(0.96, 0.98, 0.999), Verdict::faster);
  EXPECT_EQ(verdict(1.004, 1.005, 1.006), Verdict::same);
  EXPECT_EQ(verdict(1.001, 1.008, 1.015), Verdict::inconclusive);
  EXPECT_EQ(verdict(0.99, 1.05, 1.11), Verdict::inconclusive);
  EXPECT_EQ(verdict_of({2, std::nullopt}, 0.01), Verdict::inconclusive);
}

TEST(WarmUp, SettlesWhenTwoRoundsBringNoGain) {
  EXPECT_FALSE(has_settled(std::vector<double>{10, 10}));
  EXPECT_FALSE(has_settled(std::vector<double>{20, 15, 12, 10, 10}));
  EXPECT_TRUE(has_settled(std::vector<double>{20, 15, 10, 10.5, 9.9}));
}

// A machine that drifts by several percent, with processes that each have a speed of their own, and rounds that a
// neighbour sometimes slows by half.
struct Simulation {
  RoundMedians baseline;
  RoundMedians other;
  Distribution runs;

  Simulation(std::mt19937& random, double true_ratio) {
    std::normal_distribution<double> normal;
    for (int process = 0; process < 10; ++process) {
      const double drift = 0.05 * normal(random);
      for (RoundMedians* side : {&baseline, &other}) {
        const double speed = 1e6 * std::exp(drift + 0.005 * normal(random)) * (side == &other ? true_ratio : 1);
        auto& rounds = side->emplace_back();
        for (int round = 0; round < 12; ++round) {
          rounds.push_back(speed * std::exp(0.01 * normal(random)) * (random() % 20 == 0 ? 1.5 : 1));
          if (side == &baseline) runs.add(std::vector{Duration(std::llround(rounds.back()))});
        }
      }
    }
  }
};

bool covers(const Estimate& estimate, double truth) {
  return estimate.interval->low <= truth && truth <= estimate.interval->high;
}

TEST(Simulation, IntervalsCoverTheTruthAndVerdictsFindTwoPercent) {
  constexpr int kTrials = 600;
  std::mt19937 random(7);
  int ratio_covered = 0;
  int median_covered = 0;
  int false_alarms = 0;
  int found = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Simulation same(random, 1);
    const Estimate ratio = *paired_ratio(same.baseline, same.other);
    ratio_covered += covers(ratio, 1);
    median_covered += covers(median_estimate(same.runs, same.baseline), 1e6);
    false_alarms += verdict_of(ratio, 0.01) >= Verdict::faster;
    const Simulation slower(random, 1.02);
    found += verdict_of(*paired_ratio(slower.baseline, slower.other), 0.01) == Verdict::slower;
  }
  EXPECT_NEAR(ratio_covered, 0.95 * kTrials, 0.03 * kTrials);
  EXPECT_GE(median_covered, 0.93 * kTrials);
  EXPECT_LE(false_alarms, 0.01 * kTrials);
  EXPECT_GE(found, 0.95 * kTrials);
}

}  // namespace
}  // namespace nndyno
