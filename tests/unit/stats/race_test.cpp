#include "nndyno/stats/race.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace nndyno {
namespace {

TEST(Race, HeatsOnAMachineOfAnotherSpeedAreTiedByTheCandidateThatTheyShare) {
  Race race;
  race.add({{0, 10}, {1, 20}});
  race.add({{1, 60}, {2, 15}});
  EXPECT_NEAR(race.ratio(2, 0).value, 0.5, 1e-9);
  EXPECT_EQ(race.heats(1), 2);
  EXPECT_EQ(race.heats(3), 0);
}

TEST(Race, RepeatedHeatsGiveTheGeometricMeanOfTheirRatios) {
  Race race;
  race.add({{0, 1}, {1, 2}});
  race.add({{0, 5}, {1, 40}});
  EXPECT_NEAR(race.ratio(1, 0).value, 4, 1e-6);
}

TEST(Race, TheIntervalCoversTheTruthDespiteDrift) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed): the same on every run
  std::normal_distribution<double> normal;
  int covered = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Race race;
    for (int heat = 0; heat < 4; ++heat) {
      const double slowness = 0.3 * normal(random);
      Race::Heat costs;
      for (std::size_t i = 0; i < 6; ++i)
        costs[i] = (1 + 0.1 * static_cast<double>(i)) * std::exp(slowness + 0.08 * normal(random));
      race.add(costs);
    }
    const Bounds interval = race.ratio(2, 0).interval.value();
    covered += interval.low < 1.2 && 1.2 < interval.high ? 1 : 0;
  }
  EXPECT_GE(covered, 176);
  EXPECT_LE(covered, 198);
}

}  // namespace
}  // namespace nndyno
