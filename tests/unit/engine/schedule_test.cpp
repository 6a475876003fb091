#include "nndyno/engine/timing/schedule.h"

#include <gtest/gtest.h>

namespace nndyno {
namespace {

using namespace std::chrono_literals;

TEST(Schedule, StopsOnPrecisionOnlyAfterEnoughProcesses) {
  const Schedule schedule({.precision = 0.01}, 2);
  EXPECT_EQ(schedule.stop_reason({3, 1s, 300ms, 0.001}), std::nullopt);
  EXPECT_EQ(schedule.stop_reason({8, 2s, 300ms, 0.011}), std::nullopt);
  EXPECT_EQ(schedule.stop_reason({8, 2s, 300ms, 0.009}), StopReason::precision);
}

TEST(Schedule, BeginsNoLaunchThatWouldOverrun) {
  const Schedule schedule({.max_time = 2s}, 1);
  EXPECT_EQ(schedule.stop_reason({1, 900ms, 900ms, {}}), std::nullopt);
  EXPECT_EQ(schedule.stop_reason({2, 1800ms, 900ms, {}}), StopReason::max_time);
}

TEST(Schedule, StretchesOnlyItsOwnBudgetForASlowModel) {
  const Schedule schedule({}, 1);
  EXPECT_EQ(schedule.stop_reason({2, 16s, 8s, {}}), std::nullopt);
  EXPECT_EQ(schedule.stop_reason({5, 40s, 8s, 0.1}), StopReason::max_time);
  EXPECT_EQ(schedule.stop_reason({1, 40s, 40s, {}}), StopReason::max_time);
}

TEST(Schedule, SpreadsIterationsWithNoneLost) {
  const Schedule schedule({.iterations = 13}, 1);
  std::vector<std::int64_t> runs;
  while (!schedule.stop_reason({std::ssize(runs)}))
    runs.push_back(*schedule.plan(std::ssize(runs), 0ms, std::vector<Duration>{1ms}).runs);
  EXPECT_EQ(runs, (std::vector<std::int64_t>{3, 3, 3, 2, 2}));
}

}  // namespace
}  // namespace nndyno
