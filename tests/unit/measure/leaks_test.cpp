#include <gtest/gtest.h>

#include <algorithm>

#include "nndyno/measure/stress/parts.h"

namespace nndyno::stressing {
namespace {

constexpr int kReadings = 100;

// Ten iterations lie between two readings, except in the stall. Each keeps 2 kB, until `most` bytes are kept.
std::vector<Reading> timeline(int stall_from, int stall_length, std::int64_t most = INT64_MAX) {
  std::vector<Reading> readings;
  std::int64_t iterations = 0;
  for (int i = 0; i < kReadings; ++i) {
    if (i < stall_from || i >= stall_from + stall_length) iterations += 10;
    readings.push_back({.iterations = iterations, .heap_bytes = std::min(2000 * iterations, most)});
  }
  return readings;
}

TEST(Leaks, AreFoundWhereverTheRunStalls) {
  for (const int length : {0, 10, 30, 50}) {
    for (int from = 0; from + length <= kReadings; ++from) {
      const Leak leak = find_leak(timeline(from, length)).value_or(Leak{"nothing"});
      ASSERT_EQ(leak.of, "heap_bytes") << "a stall of " << length << " from " << from;
      EXPECT_DOUBLE_EQ(leak.per_iteration, 2000);
    }
  }
}

TEST(Leaks, ACacheThatIsFullPassesWhereverTheRunStalls) {
  for (int from = 0; from <= 70; ++from) EXPECT_FALSE(find_leak(timeline(from, 30, 1'100'000))) << from;
}

TEST(Leaks, NeedThirtyReadingsThatFollowNewWork) {
  EXPECT_TRUE(could_show_leak(timeline(30, 70)));
  EXPECT_FALSE(could_show_leak(timeline(29, 71)));
  EXPECT_FALSE(could_show_leak({}));
}

}  // namespace
}  // namespace nndyno::stressing
