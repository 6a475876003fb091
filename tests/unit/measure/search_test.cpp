// tune's search, on a simulated device whose true costs are known.
#include "nndyno/measure/tune/search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "nndyno/core/fault.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr int kSeeds = 100;

// Three models on 8 cores. The smallest is the fastest, and too far from the first. Four threads are best. Of three
// settings one gains a tenth, and the others nothing. Each launch has a luck of its own.
class Simulation final : public Trials {
 public:
  explicit Simulation(std::uint64_t seed) : random_(seed) {}

  double true_cost(const Job& job) const {
    const std::map<int, double> threads{{1, 1}, {2, 0.6}, {4, 0.4}, {8, 0.5}};
    return costs.at(job.model->name) * threads.at(job.target.threads) * (job.target.options.contains("gain") ? 0.9 : 1);
  }

  const Candidate* choice(std::optional<Duration> max_time = {}) {
    TuneOptions options{.goal = Goal::latency, .max_time = max_time};
    options.eval.max_error = 0.01;
    std::vector<Job> jobs;
    for (const std::string name : {"float", "int8", "int4"}) {
      Model model{.name = name};
      if (name == "int4" && mixes_left > 0) model.record.recipes = {{"int4_weights"}};
      jobs.push_back({std::make_shared<Model>(std::move(model)), {.runtime = "simulated", .threads = kAnyThreads}});
    }
    runtime_.tunables = {
        {.accelerator = "cpu", .threaded = true}, {"cpu", "idle", "1"}, {"cpu", "gain", "1"}, {"cpu", "vain", "1"}};
    candidates_.emplace(jobs, options, [&](const Target&) -> const RuntimeInfo& { return runtime_; }, 8);
    search(*candidates_, outcome, options, *this);
    return outcome.choice ? &(*candidates_)[*outcome.choice] : nullptr;
  }

  Document heat(const Job& reference, std::vector<Job> jobs) override { return confirm(reference, std::move(jobs), 1); }

  Document sustain(const Job& reference, const Job& job) override { return heat(reference, {job}); }

  Document confirm(const Job& /*reference*/, std::vector<Job> jobs, std::int64_t launches) override {
    now_ += confirm_time(jobs, launches);
    Document document;
    for (const Job& job : jobs) {
      Result& result = document.results.emplace_back(fresh_job(job).result);
      if (job.model->name == killed) {
        result.fail(WorkerError(Fault{.kind = ErrorKind::crashed, .signal = "SIGKILL"}));
        continue;
      }
      result.processes.emplace();
      double cost = 0;
      for (std::int64_t i = 0; i < launches; ++i) {
        cost = true_cost(job) * std::lognormal_distribution(0.0, 0.02)(random_);
        result.processes->push_back({.rounds = {{.count = 10, .median_ns = cost}}});
      }
      result.latency = {.median_ns = cost, .mean_ns = cost};
    }
    return document;
  }

  Document check(std::vector<Job> jobs) override {
    Document document;
    for (const Job& job : jobs) {
      now_ += check_time(job);
      Result& result = document.results.emplace_back(fresh_job(job).result);
      const double error = errors.at(job.model->name);
      result.evaluation = {.task = "agree"};
      result.evaluation->intervals = {{{"relative_error", {0.8 * error, 1.2 * error}}}};
      result.metrics = {{"relative_error", error}};
    }
    return document;
  }

  // The samples that chose the layers were too kind, so the first mix has a fifth more error than was asked.
  ModelPtr with_float_layers(const Job& /*reference*/, const Model& model, double error_share,
                             double /*room*/) override {
    Model mix = model;
    mix.name += "+";
    errors[mix.name] = std::exchange(kindness_, 1) * error_share * errors.at(model.name);
    costs[mix.name] = costs.at(model.name) + 1e6;
    return mixes_left-- > 0 ? std::make_shared<const Model>(std::move(mix)) : nullptr;
  }

  Duration launch_time(const Job& /*job*/) const override { return 1s; }
  Duration confirm_time(const std::vector<Job>& jobs, std::int64_t launches) const override {
    return std::ssize(jobs) * launches * 1s;
  }
  Duration check_time(const Job& /*job*/) const override { return 2s; }
  Duration clock() const override { return now_; }

  SearchOutcome outcome;
  std::map<std::string, double> costs{{"float", 20e6}, {"int8", 10e6}, {"int4", 6e6}};
  std::map<std::string, double> errors{{"float", 0}, {"int8", 0.005}, {"int4", 0.05}};
  int mixes_left = 0;  // that can be made of int4
  std::string killed;  // a model whose workers are

 private:
  std::mt19937_64 random_;
  RuntimeInfo runtime_;
  std::optional<Candidates> candidates_;
  Duration now_{};
  double kindness_ = 1.2;
};

TEST(Search, FindsTheBestThatKeepsTheLimit) {
  int best = 0;
  int with_a_vain_setting = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    Simulation simulation(seed);
    const Candidate* choice = simulation.choice();
    ASSERT_NE(choice, nullptr) << seed;
    ASSERT_EQ(choice->job.model->name, "int8") << seed;
    ASSERT_EQ(choice->job.target.threads, 4) << seed;
    const Settings& settings = choice->job.target.options;
    best += settings.contains("gain") ? 1 : 0;
    with_a_vain_setting += settings.contains("idle") || settings.contains("vain") ? 1 : 0;
  }
  EXPECT_GE(best, 95);
  EXPECT_LE(with_a_vain_setting, 10);
}

TEST(Search, KeepsToItsTimeAndNeverChoosesAWorseModelForLackOfIt) {
  int chosen = 0;
  for (int seconds = 1; seconds <= kSeeds; ++seconds) {
    Simulation simulation(seconds);
    const Candidate* choice = simulation.choice(seconds * 1s);
    EXPECT_EQ(choice == nullptr, simulation.outcome.cannot_tell.has_value()) << seconds;
    if (choice != nullptr) {
      EXPECT_EQ(choice->job.model->name, "int8") << seconds;
      ++chosen;
    }
    // Checking the choice and confirming it are never cut short.
    EXPECT_LE(simulation.clock(), std::max<Duration>(seconds * 1100ms, 30s)) << seconds;
  }
  EXPECT_GE(chosen, 75);
}

TEST(Search, ChoosesNothingIfANamedModelIsAheadAndItsLimitIsOpen) {
  Simulation simulation(0);
  simulation.errors["int4"] = 0.0099;
  EXPECT_EQ(simulation.choice(), nullptr);
  EXPECT_TRUE(simulation.outcome.cannot_tell.value_or("").starts_with("int4 on "));
}

TEST(Search, PassesOverAnOpenLimitOfAModelThatIsBehind) {
  Simulation simulation(0);
  simulation.errors["int4"] = 0.0099;
  simulation.costs["int4"] = 15e6;
  EXPECT_EQ(simulation.choice()->job.model->name, "int8");
}

TEST(Search, TightensAMixUntilItsWholeIntervalKeepsTheLimit) {
  Simulation simulation(0);
  simulation.mixes_left = 8;
  EXPECT_EQ(simulation.choice()->job.model->name, "int4++");
  EXPECT_LT(simulation.errors["int4+"], 0.01);
  EXPECT_LT(1.2 * simulation.errors["int4++"], 0.01);
}

TEST(Search, ShipsNoMixWhoseLimitIsOpen) {
  Simulation simulation(0);
  simulation.mixes_left = 1;
  EXPECT_EQ(simulation.choice()->job.model->name, "int8");
  EXPECT_LT(simulation.errors["int4+"], 0.01);
}

TEST(Search, ChoosesNothingIfAModelWasKilledFromOutside) {
  Simulation simulation(0);
  simulation.killed = "int8";
  EXPECT_EQ(simulation.choice(), nullptr);
  EXPECT_TRUE(simulation.outcome.cannot_tell.value_or("").starts_with("int8 on "));
}

}  // namespace
}  // namespace nndyno
