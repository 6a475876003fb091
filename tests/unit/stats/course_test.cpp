#include "nndyno/stats/course.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

namespace nndyno {
namespace {

// 90 stretches of a second, whose runs take law(second) milliseconds.
Course course_by(const std::function<double(int)>& law) {
  std::vector<Stretch> stretches(90);
  for (int second = 0; second < 90; ++second) stretches[second] = {std::llround(1000 / law(second)), law(second)};
  return course_of(stretches, 60);
}

TEST(Course, AStepGivesBothSpeedsAndItsMoment) {
  const Course course = course_by([](int second) { return second < 20 ? 2 : 8; });
  EXPECT_EQ(course.start, 2);
  EXPECT_EQ(course.end.value, 8);
  EXPECT_NEAR(course.end.interval->high, 8 * std::exp(0.03), 1e-9);
  EXPECT_TRUE(course.settled);
  EXPECT_EQ(course.fell, 20U);
}

TEST(Course, AStallIsNeitherAFallNorATrend) {
  const Course course = course_by([](int second) { return second == 5 || second == 88 ? 40 : second < 20 ? 2 : 8; });
  EXPECT_TRUE(course.settled);
  EXPECT_EQ(course.fell, 20U);
  EXPECT_EQ(course_by([](int) { return 4; }).fell, std::nullopt);
}

TEST(Course, AGovernorThatGoesUpAndDownSettlesAtItsMean) {
  const Course course = course_by([](int second) { return second / 5 % 3 == 0 ? 2 : 8; });
  EXPECT_TRUE(course.settled);
  EXPECT_DOUBLE_EQ(course.end.value, 3000.0 / (500 + 125 + 125));
}

TEST(Course, ASlopeOrALateStepHasNotSettled) {
  EXPECT_FALSE(course_by([](int second) { return 2 + 0.01 * second; }).settled);
  for (int step = 63; step < 88; ++step)
    EXPECT_FALSE(course_by([&](int second) { return second < step ? 2 : 3; }).settled) << step;
}

TEST(Course, AFewRunsGiveNoInterval) {
  const Course course = course_of(std::vector<Stretch>(9, {1, 5}), 6);
  EXPECT_FALSE(course.settled || course.end.interval);
}

}  // namespace
}  // namespace nndyno
