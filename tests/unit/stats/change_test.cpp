#include "nndyno/stats/change.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "nndyno/stats/proportion.h"

namespace nndyno {
namespace {

// From scipy.stats.ttest_ind(log(after), log(before), equal_var=False).confidence_interval().
TEST(UnpairedRatio, IsWelchsIntervalWidenedByTheDrift) {
  const std::vector<double> before{10, 11, 10.5, 9.8};
  const std::vector<double> after{12, 11.5, 13, 12.2, 14, 11.9};
  const Estimate usual = unpaired_ratio(before, after, 0, 0.95);
  EXPECT_NEAR(usual.value, 1.202792919207133, 1e-12);
  EXPECT_NEAR(usual.interval->low, 1.098901568582836, 1e-9);
  EXPECT_NEAR(usual.interval->high, 1.316506271221836, 1e-9);
  const Estimate wide = unpaired_ratio(before, after, 0.1, 0.999);
  EXPECT_NEAR(wide.interval->low, 0.9861818531886708 / 1.1, 1e-9);
  EXPECT_NEAR(wide.interval->high, 1.4669817760457664 * 1.1, 1e-9);
  EXPECT_FALSE(unpaired_ratio(std::span(before).first(2), after, 0, 0.95).interval);
}

// Newcombe's method 10, on scipy's Wilson intervals.
TEST(UnpairedDifference, IsNewcombesForTwoProportions) {
  const Estimate difference = unpaired_difference(proportion(48, 80), proportion(56, 70), 0.95);
  EXPECT_NEAR(difference.interval->low, 0.05243147240236479, 1e-9);
  EXPECT_NEAR(difference.interval->high, 0.3338726540369058, 1e-9);
}

TEST(Wander, IsHalfTheSpreadWithoutTheOutliers) {
  EXPECT_NEAR(wander_of({1, 100, 100, 100, 100, 121, 121, 121, 121, 900}), 0.1, 1e-12);
}

// Processes differ by 1%, and each run's machine is up to 2.4% to either side of the usual.
double share_that_covers(std::size_t runs, double drift) {
  constexpr int kTrials = 2000;
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 0.01);
  std::uniform_real_distribution<double> machine(-0.024, 0.024);
  const auto side = [&] {
    Runs all(runs, std::vector<double>(8));
    for (std::vector<double>& run : all) {
      const double speed = machine(random);
      for (double& process : run) process = std::exp(speed + noise(random));
    }
    return independent_samples(all);
  };
  double covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::vector<double> before = side();
    const auto [low, high] = *unpaired_ratio(before, side(), drift, 0.95).interval;
    covered += low <= 1 && high >= 1 ? 1 : 0;
  }
  return covered / kTrials;
}

TEST(UnpairedRatio, CoversTheTruthOnADriftingMachineOnlyWithAnAllowanceOrSeveralRuns) {
  EXPECT_LT(share_that_covers(1, 0), 0.6);
  EXPECT_GT(share_that_covers(1, 0.05), 0.99);
  EXPECT_NEAR(share_that_covers(5, 0), 0.95, 0.02);
}

}  // namespace
}  // namespace nndyno
