#include "nndyno/measure/suite/test_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "nndyno/agreement/tensor_error.h"
#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/filter.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/preparer.h"

namespace nndyno::suites {
namespace {

constexpr std::size_t kBatchBytes = 8 << 20;  // what one request carries, so that a far device costs few round trips
constexpr std::size_t kBatchRuns = 512;
constexpr std::size_t kRecordedImages = 64;
constexpr std::size_t kTimedBytes = 32 << 20;  // timing goes through as many shuffled sequences as fit in these
constexpr std::size_t kTimedRuns = 256;
constexpr std::int64_t kRecordedInputs = 3;  // generated ones
constexpr std::size_t kMostRecorded = 1000;

std::size_t bytes_of(const TestStep& run) {
  std::size_t bytes = 0;
  for (const Tensor& input : run.step.inputs) bytes += input.data.size();
  for (const Golden& golden : run.golden) bytes += golden.tensor.data.size();
  return bytes;
}

std::vector<protocol::Step> steps_of(const std::vector<TestStep>& runs, bool resets) {
  std::vector<protocol::Step> steps;
  steps.reserve(runs.size());
  for (const TestStep& run : runs) steps.emplace_back(run.step).reset &= resets;
  return steps;
}

}  // namespace

// One pass through a test's inputs, in one session.
class TestRun::Pass final : public BatchSource {
 public:
  Pass(TestRun& test_run, Session& session, TestData& data)
      : run_(test_run),
        session_(session),
        data_(data),
        golden_(test_run.test_.limits, test_run.job_),
        ranks_(data.size()) {
    for (std::uint32_t rank = 0; const std::uint32_t sequence : data.order()) ranks_[sequence] = rank++;
    if (const auto& evaluator = test_run.test_.evaluator)
      scorer_ = evaluator_kind(evaluator->class_name).make(*evaluator);
  }

  std::optional<Batch> next(const Demand& /*demand*/) override {
    if (next_ >= data_.size()) return std::nullopt;
    batch_.clear();
    for (std::size_t bytes = 0; next_ < data_.size() && bytes < kBatchBytes && batch_.size() < kBatchRuns; ++next_) {
      for (TestStep& run : data_.sequence(next_)) bytes += bytes_of(batch_.emplace_back(std::move(run)));
    }
    Batch batch;
    batch.servings.push_back({{steps_of(batch_, true)}, std::vector<Sample>(batch_.size())});
    if (times_.empty()) batch.servings.front().request.steps.front().reset = false;  // the state is fresh
    return batch;
  }

  void run(const Observer& observer) {
    Subject subject(run_.job_, session_);
    run_samples(*this, std::array{&subject}, [&](Answers& answers) {
      for (std::size_t i = 0; i < batch_.size(); ++i) take(std::move(batch_[i]), std::move(answers.front()[i]));
      observer.progress(fmt::format("checked {} of {} inputs", next_, data_.size()));
    });
    end_sequence();
    for (auto& [rank, runs] : kept_) std::ranges::move(runs, std::back_inserter(run_.runs_));
  }

  void report() {
    Result& result = run_.job_.result;
    result.test->inputs = static_cast<std::int64_t>(data_.size());
    result.samples = data_.record();
    if (result.samples) result.samples->fixed_shapes = session_.fixed_shapes();
    std::ranges::copy(data_.warnings(), std::back_inserter(result.warnings));
    if (const auto names = golden_.unchecked_outputs(); !names.empty() && !scorer_)
      result.warnings.push_back(
          {Doubt::unchecked_outputs, "these outputs have no golden file, and were not checked: " + some_of(names)});
    if (!non_finite_.empty())
      result.warnings.push_back(
          {Doubt::non_finite_output, fmt::format("output '{}' holds NaN or infinity", non_finite_)});
    if (auto checks = golden_.checks(); !checks.empty()) result.output_checks = std::move(checks);
    // An evaluator is there because the values may stray further than rounding takes them.
    run_.problems_ = golden_.problems(!scorer_ || run_.test_.limits.any());
    if (!scorer_) return;
    scorer_->describe(result);
    std::ranges::move(scorer_->problems(*result.metrics), std::back_inserter(run_.problems_));
  }

  void report_times() const {
    Distribution runs;
    runs.add(std::span(times_).subspan(times_.size() > 1 ? 1 : 0));
    Result& result = run_.job_.result;
    result.latency = latency_of(runs, {runs.quantile(0.5), std::nullopt});
    result.costs = Costs{.load_ns = static_cast<double>(session_.load_time().count()),
                         .compile_ns = static_cast<double>(session_.compile_time().count()),
                         .first_run_ns = times_.front().count()};
  }

  // Whether the kept runs give what they gave before.
  bool repeats(bool resets) {
    std::vector<protocol::Inference> again = session_.worker().call(protocol::Infer{steps_of(run_.runs_, resets)});
    for (std::size_t i = 0; i < again.size(); ++i) {
      add_quantization(again[i].outputs, session_.outputs());
      GoldenCheck check(resets ? run_.test_.limits : agreement::Limits{.atol = 0}, run_.job_);
      check.add(again[i].outputs, run_.runs_[i].golden, "");
      if (!check.problems().empty()) return false;
    }
    return true;
  }

 private:
  void take(TestStep run, Answer inference) {
    if (run.step.reset) begin_sequence();
    ++step_;
    settle_state(run.step,
                 std::exchange(last_outputs_, run.step.carry.empty() ? std::vector<Tensor>() : inference.outputs));
    if (times_.empty()) describe(run, inference);
    times_.push_back(inference.time);
    const auto matches = golden_.add(inference.outputs, run.golden, fmt::format("input {}, step {}", sequence_, step_));
    if (scorer_ && run_.test_.dataset) {
      const Example& example = data_.examples()[sequence_ - 1];
      first_outputs_.push_back(inference.outputs.at(0));
      truth_ = Classes{example.classes, example.class_count};
    } else if (scorer_ && !matches.empty() && !matches[0].error.mismatch) {  // the golden check reports a mismatch
      first_outputs_.push_back(*matches[0].actual);
      std::get<std::vector<Tensor>>(truth_).push_back(matches[0].expected);
    }
    for (const Tensor& output : inference.outputs) note_non_finite(output);
    run.golden = as_golden(std::move(inference.outputs));
    current_.push_back(std::move(run));
  }

  // Golden outputs that are no numbers at all would be matched by almost any broken model.
  void note_non_finite(const Tensor& output) {
    if (!has_non_finite(output)) return;
    non_finite_ = output.info.name;
    if (!run_.keep_all_ || std::ranges::any_of(real_values(output), [](double value) { return std::isfinite(value); }))
      return;
    run_.unfit_to_record_ =
        fmt::format("input {}: output '{}' is all NaN or infinity, so it cannot serve as golden{}", sequence_,
                    non_finite_, data_.any_generated() ? fmt::format("; {}", kGeneratedInputsHint) : "");
  }

  void score_sequence() {
    if (first_outputs_.empty()) return;
    const Sample sample{.truth = std::make_shared<Truth>(std::exchange(truth_, std::vector<Tensor>()))};
    scorer_->add({sample, run_.job_, std::exchange(first_outputs_, {})}, nullptr);
  }

  void begin_sequence() {
    end_sequence();
    ++sequence_;
    step_ = 0;
  }

  void end_sequence() {
    score_sequence();
    if (current_.empty()) return;
    // Of a dataset, the first few images.
    if (run_.keep_all_ && (!run_.test_.dataset || sequence_ <= kRecordedImages))
      std::ranges::copy(current_, std::back_inserter(run_.recorded_));
    const std::uint32_t rank = ranks_[sequence_ - 1];
    std::vector<TestStep> runs = std::exchange(current_, {});
    if (rank < first_dropped_) count(kept_[rank] = std::move(runs), 1);
    while (kept_.size() > 1 &&
           (std::cmp_greater(kept_bytes_, kTimedBytes) || std::cmp_greater(kept_runs_, kTimedRuns))) {
      const auto last = kept_.extract(std::prev(kept_.end()));
      count(last.mapped(), -1);
      first_dropped_ = last.key();
    }
  }

  void count(const std::vector<TestStep>& runs, std::int64_t sign) {
    kept_runs_ += sign * std::ssize(runs);
    for (const TestStep& run : runs) kept_bytes_ += sign * static_cast<std::int64_t>(bytes_of(run));
  }

  void describe(const TestStep& run, const Answer& inference) const {
    run_.job_.result.inputs = infos_of(run.step.inputs);
    run_.job_.result.outputs = infos_of(inference.outputs);
  }

  TestRun& run_;
  Session& session_;
  TestData& data_;
  GoldenCheck golden_;
  std::unique_ptr<Evaluator> scorer_;
  std::size_t next_ = 0;               // sequence to read
  std::vector<TestStep> batch_;        // in hand
  std::vector<Tensor> first_outputs_;  // of this sequence so far
  std::vector<Tensor> last_outputs_;   // of a stream
  Truth truth_ = std::vector<Tensor>();
  std::vector<Duration> times_;
  std::string non_finite_;    // an output's name
  std::size_t sequence_ = 0;  // both count from 1
  std::size_t step_ = 0;
  std::vector<std::uint32_t> ranks_;  // each sequence's place in the shuffled order
  std::vector<TestStep> current_;
  std::map<std::uint32_t, std::vector<TestStep>> kept_;  // by rank: the first ones, whenever they came
  std::uint32_t first_dropped_ = UINT32_MAX;
  std::int64_t kept_bytes_ = 0;
  std::int64_t kept_runs_ = 0;
};

TestRun::TestRun(const Test& test, Job& job, bool keep_all)
    : test_(test), job_(job), keep_all_(keep_all), timed_(test.limits, job) {}

void TestRun::pass_through(WorkerPool& pool, const Observer& observer, bool for_timing) {
  if (!job_.runnable()) return;
  const std::int64_t generated = keep_all_ ? kRecordedInputs : 1;
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    TestData data(test_, *job_.model, declared, generated);
    return data.one_shape() ? infos_of(data.sequence(0).front().step.inputs) : std::vector<TensorInfo>();
  };
  const bool ran = guarded(job_, [&] {
    pool.use(job_, {.shapes = shapes}, [&](Session& session) {
      session.explain();
      TestData data(test_, *job_.model, session.inputs(), generated);
      runs_.clear();
      recorded_.clear();
      generated_ = !test_.brings_inputs() && (test_.inputs.files.empty() || data.size() == 1);
      if (keep_all_ && !test_.brings_inputs() && data.size() > kMostRecorded) {
        throw bad_input(fmt::format("--record takes up to {} samples, and there are {}; choose some with --input-count",
                                    kMostRecorded, data.size()));
      }
      Pass pass(*this, session, data);
      pass.run(observer);
      pass.report();
      if (!for_timing) return pass.report_times();
      // A reset leaves the next run cold, so a model with no state is timed without.
      stateful_ = !pass.repeats(false);
      repeatable_ = !stateful_ || test_.brings_inputs() || pass.repeats(true);
    });
  });
  if (!ran && generated_ && job_.result.fault->iteration)
    *job_.result.reason += fmt::format("; {}", kGeneratedInputsHint);
}

Workload TestRun::workload(std::int64_t check_every) {
  const auto checks = repeatable_ ? std::optional(check_every) : std::nullopt;
  const bool separate = std::ranges::all_of(runs_, [](const TestStep& run) { return run.step.reset; });
  Workload workload{
      .steps = [this](const std::vector<TensorInfo>&) { return steps_of(runs_, stateful_ && repeatable_); },
      .mode = separate ? sample_timing({.check_every = checks, .all_despite_duration = true})
                       : sequential_timing({}, checks)};
  if (repeatable_) {
    workload.check = [this](const protocol::StepOutputs& timed) {
      timed_.add(timed.outputs, runs_.at(timed.step).golden, "a timed run differs from the checked one");
    };
  }
  return workload;
}

void TestRun::finish() {
  Result& result = job_.result;
  std::ranges::move(timed_.problems(true, false), std::back_inserter(problems_));
  result.test->problems = problems_;
  if (!repeatable_)
    result.warnings.push_back(
        {Doubt::random_outputs, "the model's outputs differ from run to run, so the timed ones were not checked"});
  if (result.latency && result.test->baseline_ns)
    present(result.metrics)["speedup"] = *result.test->baseline_ns / result.latency->mean_ns;
  if (!job_.runnable()) return;
  if (unfit_to_record_) return result.fail_check(*unfit_to_record_);
  if (keep_all_ && !repeatable_)
    return result.fail_check("its outputs differ from run to run, so they cannot serve as golden");
  if (test_.unrecorded) {
    return result.fail_check(
        fmt::format("it runs, but {} has no golden outputs for it; record them with --record --filter {}, or name "
                    "that suite to leave it out",
                    test_.unrecorded->string(), for_shell(pattern_for(test_.name))));
  }
  if (!problems_.empty()) result.end_as(Status::wrong_output, join(problems_, "; "));
}

}  // namespace nndyno::suites
