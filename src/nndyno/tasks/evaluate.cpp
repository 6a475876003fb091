#include "nndyno/tasks/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/nanoseconds.h"
#include "nndyno/engine/record.h"
#include "nndyno/result/rounds.h"
#include "nndyno/stats/mean.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

// One subject on its way through the samples.
struct Entrant {
  Subject* subject = nullptr;
  std::unique_ptr<Scorer> scorer;
  std::int64_t reached = 0;
  Distribution runs;
  RoundMedians batch_medians{{}};
  Duration spent{};
  GroupedMean real_time;
};

class Evaluation {
 public:
  Evaluation(const EvalOptions& options, std::vector<Job>& jobs, Device& device, Withheld withheld)
      : options_(options), device_(device), task_(task_kind(options.task).make({options, jobs, device, withheld})) {
    first_ =
        std::ranges::find_if(jobs, [](const Job& job) { return job.result.status != Status::skipped; }) - jobs.begin();
  }

  void run(Document& document) {
    const std::vector<Subject*> subjects = task_->start();
    entrants_.resize(subjects.size());
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      entrants_[i].subject = subjects[i];
      entrants_[i].scorer = task_->scorer(i > first_ ? entrants_[first_].scorer.get() : nullptr);
    }
    run_samples(*task_, subjects, [&](Answers& answers) { take(answers); });
    task_->describe(document);
    ForeignLoad load;
    for (std::size_t i = 0; i < entrants_.size(); ++i) {
      if (entrants_[i].reached > 0) conclude(i);
      load.add(subjects[i]->load().foreign_time, subjects[i]->load().wall_time);
    }
    warn_if_busy(document.warnings, load, document.devices.back().before,
                 options_.budget ? "that spends the budget, and so lowers the accuracy"
                                 : "the times are too long, but the accuracy is not affected");
  }

 private:
  // Sample by sample, so that each scorer finds the first at the same one.
  void take(const Answers& answers) {
    std::vector<std::vector<Duration>> times(entrants_.size());
    const std::size_t count = std::ranges::max_element(answers, {}, &std::vector<Answer>::size)->size();
    for (std::size_t at = 0; at < count; ++at) {
      const Answer* first = nullptr;
      for (std::size_t i = 0; i < entrants_.size(); ++i) {
        Entrant& entrant = entrants_[i];
        if (!entrant.subject->running()) continue;
        const Answer& answer = answers[i][at];
        entrant.subject->attempt([&] {
          try {
            entrant.scorer->add(answer, i == first_ ? &answer : first);
          } catch (const FailedCheck& failure) {
            return entrant.subject->result().fail_check(failure.what());
          }
          if (i == first_) first = &answer;
          const bool warm = entrant.reached++ > 0;
          if (!answer.metered || (!warm && answer.runs.size() < 2)) return;  // one run warms up
          spend(entrant, times[i].emplace_back(answer.time));
          entrant.runs.add(answer.runs.empty() ? std::span(&answer.time, 1)
                                               : std::span(answer.runs).subspan(warm ? 0 : 1));
          if (const double seconds = task_->seconds_of(answer); seconds > 0)
            entrant.real_time.add(in_nanoseconds(answer.time) / 1e9, seconds);
        });
      }
    }
    for (std::size_t i = 0; i < entrants_.size(); ++i) {
      if (times[i].empty()) continue;
      entrants_[i].batch_medians.front().push_back(median_ns(times[i]));
    }
    show_progress();
  }

  void spend(Entrant& entrant, Duration time) const {
    entrant.spent += time;
    entrant.subject->resting = options_.budget && entrant.spent / task_->tally().count >= *options_.budget;
  }

  void show_progress() {
    const auto [done, count, unit] = task_->tally();
    const auto leader = std::ranges::find_if(entrants_, [](const Entrant& any) { return any.subject->running(); });
    if (leader != entrants_.end() && done >= next_figure_at_) {
      if (const auto figure = leader->scorer->figure())
        running_figure_ = fmt::format(", {} {:.1f}%", task_kind(options_.task).metrics.front(), 100 * *figure);
      next_figure_at_ = done + done / 8;  // scoring every batch would take quadratic time
    }
    device_.observer().progress(fmt::format("{} {} of {}{}", unit, done, count, running_figure_),
                                static_cast<double>(done) / static_cast<double>(count));
  }

  void conclude(std::size_t place) {
    Entrant& entrant = entrants_[place];
    Result& result = entrant.subject->result();
    if (entrant.runs.count() > 0) result.latency = latency_of(entrant.runs, {entrant.runs.quantile(0.5)});
    EvalRecord& evaluation = result.evaluation.emplace(EvalRecord{
        .task = options_.task, .reached = entrant.reached, .ranked_by = task_kind(options_.task).metrics.front()});
    if (!task_kind(options_.task).decodes) evaluation.spent_ns = entrant.spent;
    if (options_.budget) evaluation.budget_ns = *options_.budget * task_->tally().count;
    result.metrics.emplace();
    task_->conclude(place, entrant.reached, *entrant.scorer);
    if (!result.evaluation) return;
    if (const auto [factor, interval] = entrant.real_time.estimate(); std::isfinite(factor)) {
      (*result.metrics)["real_time_factor"] = factor;
      if (interval) evaluation.intervals["real_time_factor"] = {std::max(interval->low, 0.0), interval->high};
      if (const auto& chunk = result.samples->chunk_ns)
        (*result.metrics)["worst_chunk"] = result.latency->max_ns / *chunk;
    }
    if (place == first_) return evaluation.comparison.reset();
    const auto baseline = static_cast<std::int64_t>(first_);
    if (evaluation.comparison) evaluation.comparison->baseline = baseline;
    // One process each gives a ratio, but no interval and so no verdict.
    if (const auto ratio = paired_ratio(entrants_[first_].batch_medians, entrant.batch_medians))
      result.comparison = Comparison{.ratio = ratio->value, .baseline = baseline};
  }

  const EvalOptions& options_;
  Device& device_;
  std::unique_ptr<Task> task_;
  std::vector<Entrant> entrants_;
  std::size_t first_ = 0;  // with which the others are compared; if it cannot run, no other takes its place
  std::size_t next_figure_at_ = 0;
  std::string running_figure_;
};

}  // namespace

Document evaluate(const EvalOptions& options, std::vector<Job> jobs, Device& device, Withheld withheld) {
  Document document = begin_document("eval", device, options.device);
  record_options(document, options);
  Evaluation(options, jobs, device, withheld).run(document);
  finish_document(document, jobs, device);
  return document;
}

}  // namespace nndyno
