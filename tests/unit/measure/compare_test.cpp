#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "nndyno/measure/commands.h"

namespace nndyno {
namespace {

// Each model's five processes differ by 1%.
std::vector<Document> simulated_run(std::mt19937& random, int models, double first_model_ns) {
  std::normal_distribution<double> noise(0, 0.01);
  Document document{.command = "bench"};
  for (int model = 0; model < models; ++model) {
    Result& result = document.results.emplace_back(Result{.name = std::to_string(model)});
    for (ProcessRecord& process : result.processes.emplace(5))
      process.rounds.push_back({.median_ns = (model == 0 ? first_model_ns : 1000) * std::exp(noise(random))});
  }
  return {document};
}

TEST(Gate, KeepsFalseAlarmsRareHoweverManyResultsThereAreAndStillFindsARegression) {
  constexpr int kTrials = 200;
  constexpr int kModels = 40;
  const CompareOptions strictest{.drift = 0, .metric_limits = {{"latency", 0}}};
  std::mt19937 random(1);
  int false_alarms = 0;
  int with_a_slower_verdict = 0;
  int found = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto old = simulated_run(random, kModels, 1000);
    const std::vector<Result> results = compare(old, simulated_run(random, kModels, 1100), strictest).results;
    const auto unchanged = std::span(results).subspan(1);
    found += results.front().status == Status::failed ? 1 : 0;
    false_alarms += std::ranges::count(unchanged, Status::failed, &Result::status) > 0 ? 1 : 0;
    const auto slower = [](const Result& result) { return result.comparison->verdict == Verdict::slower; };
    with_a_slower_verdict += std::ranges::any_of(unchanged, slower) ? 1 : 0;
  }
  EXPECT_LE(false_alarms, 0.05 * kTrials);
  EXPECT_GT(with_a_slower_verdict, 0.3 * kTrials);  // which a gate on the plain intervals would have failed
  EXPECT_GE(found, 0.95 * kTrials);
}

}  // namespace
}  // namespace nndyno
