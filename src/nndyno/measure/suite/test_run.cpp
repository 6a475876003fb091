#include "nndyno/measure/suite/test_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/filter.h"
#include "nndyno/metrics/tensor_error.h"
#include "nndyno/samples/inputs.h"

namespace nndyno::suites {
namespace {

constexpr std::size_t kBatchBytes = 8 << 20;  // what one request carries, so that a far device costs few round trips
constexpr std::size_t kBatchRuns = 64;
constexpr std::size_t kTimedBytes = 32 << 20;  // timing goes through the first sequences that fit in this
constexpr std::int64_t kRecordedInputs = 3;

std::size_t bytes_of(const TestStep& run) {
  std::size_t bytes = 0;
  for (const Tensor& input : run.step.inputs) bytes += input.data.size();
  for (const Golden& golden : run.golden) bytes += golden.tensor.data.size();
  return bytes;
}

std::vector<protocol::Step> steps_of(const std::vector<TestStep>& runs, bool resets) {
  std::vector<protocol::Step> steps;
  steps.reserve(runs.size());
  for (const TestStep& run : runs) steps.push_back({run.step.inputs, resets && run.step.reset});
  return steps;
}

}  // namespace

// One pass through a test's inputs, in one session.
class TestRun::Pass {
 public:
  Pass(TestRun& test_run, Session& session, TestData& data)
      : run_(test_run), session_(session), data_(data), golden_(test_run.test_.limits, test_run.job_) {
    if (const auto& evaluator = test_run.test_.evaluator)
      scorer_ = evaluator_kind(evaluator->class_name).make_scorer(*evaluator);
  }

  void run(const Observer& observer) {
    for (std::size_t next = 0; next < data_.size();) {
      std::vector<TestStep> batch;
      for (std::size_t bytes = 0; next < data_.size() && bytes < kBatchBytes && batch.size() < kBatchRuns; ++next) {
        for (TestStep& run : data_.sequence(next)) bytes += bytes_of(batch.emplace_back(std::move(run)));
      }
      protocol::Infer request{steps_of(batch, true)};
      if (times_.empty()) request.steps.front().reset = false;  // the state is fresh
      std::vector<protocol::Inference> inferences = session_.worker().call(request);
      for (std::size_t i = 0; i < batch.size(); ++i) take(std::move(batch[i]), std::move(inferences.at(i)));
      observer.progress(fmt::format("checked {} of {} inputs", next, data_.size()));
    }
    score_sequence();
  }

  void report() {
    Result& result = run_.job_.result;
    result.test->inputs = static_cast<std::int64_t>(data_.size());
    std::ranges::copy(data_.warnings(), std::back_inserter(result.warnings));
    if (const auto names = golden_.unchecked_outputs(); !names.empty() && !scorer_)
      result.warnings.push_back(
          {"unchecked_outputs", "these outputs have no golden file, and were not checked: " + some_of(names)});
    if (!non_finite_.empty())
      result.warnings.push_back({"non_finite_output", fmt::format("output '{}' holds NaN or infinity", non_finite_)});
    if (auto checks = golden_.checks(); !checks.empty()) result.output_checks = std::move(checks);
    // An evaluator is there because the values may stray further than rounding takes them.
    run_.problems_ = golden_.problems(!scorer_ || run_.test_.limits.any());
    if (!scorer_) return;
    result.metrics = scorer_->metrics(predictions_);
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
      GoldenCheck check(resets ? run_.test_.limits : Limits{.atol = 0}, run_.job_);
      check.add(again[i].outputs, run_.runs_[i].golden, "");
      if (!check.problems().empty()) return false;
    }
    return true;
  }

 private:
  void take(TestStep run, protocol::Inference inference) {
    if (run.step.reset) begin_sequence();
    ++step_;
    if (times_.empty()) describe(run, inference);
    times_.push_back(inference.time);
    add_quantization(inference.outputs, session_.outputs());
    const auto matches = golden_.add(inference.outputs, run.golden, fmt::format("input {}, step {}", sequence_, step_));
    if (scorer_ && run_.test_.dataset) {
      const Example& example = data_.examples()[sequence_ - 1];
      first_outputs_.push_back(inference.outputs.at(0));
      truth_ = {example.classes, example.class_count};
    } else if (scorer_ && !matches.empty() && !matches[0].error.mismatch) {  // the golden check reports a mismatch
      first_outputs_.push_back(*matches[0].actual);
      truth_.golden.push_back(matches[0].expected);
    }
    for (const Tensor& output : inference.outputs) note_non_finite(output);
    if (!keeping_) return;
    run.golden = as_golden(std::move(inference.outputs));
    kept_bytes_ += bytes_of(run_.runs_.emplace_back(std::move(run)));
  }

  // Golden outputs that are no numbers at all would be matched by almost any broken model.
  void note_non_finite(const Tensor& output) {
    if (!has_non_finite(output)) return;
    non_finite_ = output.info.name;
    if (!run_.keep_all_ || std::ranges::any_of(real_values(output), [](double value) { return std::isfinite(value); }))
      return;
    run_.unfit_to_record_ =
        fmt::format("input {}: output '{}' is all NaN or infinity, so it cannot serve as golden{}", sequence_,
                    non_finite_, data_.generated() ? fmt::format("; {}", kGeneratedInputsHint) : "");
  }

  void score_sequence() {
    if (first_outputs_.empty()) return;
    const Sample sample{static_cast<std::int32_t>(predictions_.size()), std::exchange(truth_, {})};
    predictions_.push_back(scorer_->read(std::exchange(first_outputs_, {}), sample, 0));
  }

  void begin_sequence() {
    score_sequence();
    ++sequence_;
    step_ = 0;
    keeping_ = (run_.keep_all_ && !run_.test_.dataset) || (kept_bytes_ < kTimedBytes && run_.runs_.size() < kBatchRuns);
  }

  void describe(const TestStep& run, const protocol::Inference& inference) const {
    run_.job_.result.inputs = infos_of(run.step.inputs);
    run_.job_.result.outputs = infos_of(inference.outputs);
  }

  TestRun& run_;
  Session& session_;
  TestData& data_;
  GoldenCheck golden_;
  std::unique_ptr<Scorer> scorer_;
  std::vector<Prediction> predictions_;
  std::vector<Tensor> first_outputs_;  // of this sequence so far
  SuiteTruth truth_;
  std::vector<Duration> times_;
  std::string non_finite_;    // an output's name
  std::size_t sequence_ = 0;  // both count from 1
  std::size_t step_ = 0;
  std::size_t kept_bytes_ = 0;
  bool keeping_ = true;
};

TestRun::TestRun(const Test& test, Job& job, bool keep_all)
    : test_(test), job_(job), keep_all_(keep_all), timed_(test.limits, job) {}

void TestRun::pass_through(WorkerPool& pool, const Observer& observer, bool for_timing) {
  if (!job_.runnable()) return;
  const std::int64_t generated = keep_all_ ? kRecordedInputs : 1;
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    TestData data(test_, *job_.model, declared, generated);
    // Only one sequence is sure to keep its shapes, and images are all scaled alike.
    const bool alike = test_.sequences.size() <= 1;
    return alike ? infos_of(data.sequence(0).front().step.inputs) : std::vector<TensorInfo>();
  };
  try {
    pool.use(job_, {.shapes = shapes}, [&](Session& session) {
      session.explain();
      TestData data(test_, *job_.model, session.inputs(), generated);
      generated_ = data.generated();
      runs_.clear();
      Pass pass(*this, session, data);
      pass.run(observer);
      pass.report();
      if (!for_timing) return pass.report_times();
      // A reset leaves the next run cold, so a model with no state is timed without.
      stateful_ = !pass.repeats(false);
      repeatable_ = !stateful_ || !generated_ || pass.repeats(true);
    });
  } catch (const std::bad_alloc&) {
    job_.result.fail(out_of_memory("the tensors of " + test_.name));
  } catch (const Error& error) {
    job_.result.fail(error);
    if (generated_ && job_.result.fault->iteration) {
      *job_.result.reason += fmt::format("; {}", kGeneratedInputsHint);
    }
  }
}

Workload TestRun::workload(std::int64_t check_every) {
  Workload workload{
      .steps = [this](const std::vector<TensorInfo>&) { return steps_of(runs_, stateful_ && repeatable_); },
      .mode = sequential_timing({}, repeatable_ ? std::optional(check_every) : std::nullopt)};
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
        {"random_outputs", "the model's outputs differ from run to run, so the timed ones were not checked"});
  if (result.latency && result.test->baseline_ns) {
    if (!result.metrics) result.metrics.emplace();
    (*result.metrics)["speedup"] = *result.test->baseline_ns / result.latency->mean_ns;
  }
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
  if (problems_.empty()) return;
  result.status = Status::wrong_output;
  result.reason = join(problems_, "; ");
}

}  // namespace nndyno::suites
