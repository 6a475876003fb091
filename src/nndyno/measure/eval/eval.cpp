#include "nndyno/measure/eval.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/language/language_job.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/eval/check.h"
#include "nndyno/measure/eval/evaluate.h"
#include "nndyno/measure/eval/language.h"
#include "nndyno/measure/eval/options.h"
#include "nndyno/measure/eval/verdicts.h"
#include "nndyno/measure/planned.h"
#include "nndyno/store/sha256.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/measure/eval/against.h"

namespace nndyno {
namespace {

// With several models, such a flag may be meant for only some of them.
void refuse_idle_flags(const Task& task, std::span<const ScoredJob> jobs) {
  std::vector<Recipe> recipes;
  for (const ScoredJob& job : jobs) {
    if (job.result().status == Status::skipped) continue;
    if (!job.running()) return;
    recipes.push_back(job.recipe());
  }
  if (!recipes.empty()) task.check_flags(recipes);
}

// They travel in the result, so that a report needs no other file.
void add_thumbnails(EvalRecord& evaluation, const Task& task) {
  constexpr std::size_t kMostFlips = 24;
  constexpr std::size_t kMostWorst = 12;
  const auto first = [](auto& all, std::size_t most) { return std::span(all).first(std::min(all.size(), most)); };
  if (evaluation.comparison) {
    for (Flip& flip : first(evaluation.comparison->flips, kMostFlips)) flip.thumbnail = task.thumbnail(flip.image);
  }
  if (evaluation.worst) {
    for (WorstSample& each : first(evaluation.worst->samples, kMostWorst)) each.thumbnail = task.thumbnail(each.sample);
  }
}

std::vector<const Job*> addresses_of(const std::vector<Job>& jobs) {
  std::vector<const Job*> all(jobs.size());
  std::ranges::transform(jobs, all.begin(), [](const Job& job) { return &job; });
  return all;
}

FirstModel first_of(const std::vector<Job>& jobs) {
  const auto first = std::ranges::find_if(jobs, [](const Job& job) { return !job.model->error; });
  if (first == jobs.end()) return {};
  return {declared_inputs(*first), facts_of(*first, addresses_of(jobs))};
}

// In the order of their files.
std::vector<std::int32_t> chosen_samples(const Task& task, const InputOptions& options) {
  std::vector<std::int32_t> chosen(std::min<std::size_t>(task.sample_count(), options.count.value_or(INT64_MAX)));
  std::iota(chosen.begin(), chosen.end(), 0);
  if (chosen.size() < task.sample_count()) std::copy_n(task.order(options.seed).begin(), chosen.size(), chosen.begin());
  std::ranges::sort(chosen);
  return chosen;
}

class Eval {
 public:
  Eval(const EvalOptions& options, Device& device) : options_(options), device_(device) {}

  Document run(const Task& task, std::vector<Job> jobs) {
    task_ = &task;
    unread_ = order_ = chosen_samples(task, options_.inputs);
    Document document = begin_document("eval", device_, options_.device);
    record_options(document, options_);
    const auto meant = [](const Job& job) { return job.result.status != Status::skipped; };
    check_options(options_, *task_, std::ranges::count_if(jobs, meant));
    first_ = std::ranges::find_if(jobs, meant) - jobs.begin();
    scored_.reserve(jobs.size());
    for (Job& job : jobs) {
      if (task_kind(options_.task).against_first) warn_of_other_signatures(job);
      scored_.emplace_back(job, task, options_, order_.size()).start(device_, facts_of(job, addresses_of(jobs)));
    }
    refuse_idle_flags(*task_, scored_);

    for (BatchReader reader(task, options_.budget.has_value());
         !unread_.empty() && std::ranges::any_of(scored_, &ScoredJob::running);)
      run_batch(reader);
    const SampleKind kind =
        options_.inputs.files.empty() ? SampleKind::images : kind_of_samples(options_.inputs.files[0].path);
    if (broken_.size() == order_.size())
      throw bad_input(fmt::format("no {} could be read; the first: {}", kind == SampleKind::images ? "image" : "sample",
                                  broken_.front()));
    std::ranges::move(task.warnings(), std::back_inserter(document.warnings));
    LeftOut left_out = task_->left_out();
    left_out.add_broken(broken_, kind);
    std::ranges::copy(left_out.warnings(), std::back_inserter(document.warnings));
    const std::string data_hash =
        sha256_of_text(checksums_ + sha256_of_all({options_.truth.value_or(""), options_.labels.value_or("")}));
    ForeignLoad load;
    for (ScoredJob& scored : scored_) {
      conclude(scored, left_out, data_hash);
      load.add(scored.load().foreign_time, scored.load().wall_time);
    }
    warn_if_busy(document.warnings, load, document.devices.back().before,
                 options_.budget ? "that spends the budget, and so lowers the accuracy"
                                 : "the times are too long, but the accuracy is right");
    scored_.clear();
    finish_document(document, jobs, device_);
    mark_pareto_front(document.results);
    return document;
  }

 private:
  void run_batch(BatchReader& reader) {
    constexpr std::size_t kMostOutputBytes = 16 << 20;
    std::vector<Recipe> recipes;
    std::vector<std::pair<ScoredJob*, std::size_t>> turns;
    Duration pace{1};
    std::size_t output_bytes = 1;
    for (ScoredJob& scored : scored_) {
      if (!scored.running()) continue;
      const auto same = [&](const Recipe& recipe) { return recipe.makes_the_same_as(scored.recipe()); };
      turns.emplace_back(&scored, std::ranges::find_if(recipes, same) - recipes.begin());
      if (turns.back().second == recipes.size()) recipes.push_back(scored.recipe());
      pace += scored.last_run();
      output_bytes += scored.output_bytes();
    }
    // A batch lasts about a second at most, which is all that a crash or Ctrl-C can lose.
    const std::size_t paced = batches_ == 0 ? 2 : 1 + std::chrono::seconds(1) / pace;
    const std::size_t most =
        std::min({paced, batch_limit(recipes), 1 + kMostOutputBytes / output_bytes, unread_.size()});
    const Batch batch = reader.next(unread_, most, recipes, pace);
    const std::size_t count = batch.checksums.size();
    unread_ = unread_.subspan(count);
    broken_.insert(broken_.end(), batch.broken.begin(), batch.broken.end());
    for (const std::uint32_t checksum : batch.checksums) checksums_ += fmt::format("{:08x}", checksum);
    if (batch.broken.size() == count) return;

    for (ScoredJob& scored : scored_) scored.miss(batch.servings.front().samples);
    // The first to run after the decoding finds colder caches, so each has that place in turn.
    std::ranges::rotate(turns, turns.begin() + batches_++ % std::ssize(turns));
    for (const auto& [scored, recipe] : turns) scored->take(batch.servings[recipe]);
    for (ScoredJob& scored : scored_) scored.liken_to(scored_[first_]);
    show_progress();
  }

  void show_progress() {
    const auto leader = std::ranges::find_if(scored_, &ScoredJob::running);
    const std::size_t done = order_.size() - unread_.size();
    if (task_->has_truth() && leader != scored_.end() && done >= next_figure_at_) {
      const std::string& name = task_kind(options_.task).metrics.front();
      running_figure_ = fmt::format(", {} {:.1f}%", name, 100 * task_->metrics(leader->reached()).at(name));
      next_figure_at_ = done + done / 8;  // scoring every batch would take quadratic time
    }
    device_.observer().progress(fmt::format("sample {} of {}{}", done, order_.size(), running_figure_),
                                static_cast<double>(done) / static_cast<double>(order_.size()));
  }

  void conclude(ScoredJob& scored, const LeftOut& left_out, const std::string& data_hash) {
    scored.finish(broken_, unread_);
    Result& result = scored.result();
    if (!result.evaluation) return;
    result.evaluation->data_hash = data_hash;
    const ScoredJob& first = scored_[first_];
    if (&scored == &first) result.evaluation->comparison.reset();
    if (&scored != &first && !first.reached().empty()) compare(first, scored);
    if (result.evaluation->comparison) result.evaluation->comparison->baseline = first_;
    // One process each gives a ratio, but no interval and so no verdict.
    if (const auto ratio = paired_ratio(first.batch_medians(), scored.batch_medians()); ratio && &scored != &first)
      result.comparison = Comparison{.ratio = ratio->value, .baseline = first_};
    add_thumbnails(*result.evaluation, *task_);
    try {
      if (options_.predictions) task_->write(scored.reached(), *options_.predictions);
      if (options_.check_preprocess && result.status == Status::ok) {
        check_preprocess(scored, *task_, device_.observer());
      }
    } catch (const Error& error) {
      result.fail(error);
    }
    result.evaluation->left_out = left_out.count();
    if (result.status == Status::ok && std::ssize(broken_) > result.evaluation->images) {
      result.fail_check("most of the dataset was left out; mend these, or remove them from the samples and from any truth: " +
                        left_out.text());
    }
  }

  void compare(const ScoredJob& first, const ScoredJob& scored) const {
    constexpr std::size_t kFlipsKept = 1000;
    Result& result = scored.result();
    const std::size_t counted = std::min(first.counted().size(), scored.counted().size());
    AccuracyComparison& comparison = result.evaluation->comparison.emplace();
    if (task_->has_truth()) {
      comparison = task_->compare(first.counted().first(counted), scored.counted().first(counted), 0.05);
    }
    comparison.images = std::min(std::ssize(first.reached()), std::ssize(scored.reached()));
    for (std::int64_t i = 0; i < comparison.images; ++i) {
      const auto& [theirs, ours] = std::tie(first.reached()[i], scored.reached()[i]);
      if (task_->agree(theirs, ours)) continue;
      ++comparison.flip_count;
      if (comparison.flips.size() == kFlipsKept) continue;
      comparison.flips.push_back({task_->sample_name(ours.sample),
                                  task_->has_truth() ? task_->truth_of(ours) : std::nullopt, task_->text_of(theirs),
                                  task_->text_of(ours)});
    }
    (*result.metrics)["agreement"] =
        1 - static_cast<double>(comparison.flip_count) / static_cast<double>(comparison.images);
    task_->describe_agreement(first.reached().first(comparison.images), scored.reached().first(comparison.images),
                              result);
  }

  const EvalOptions& options_;
  const Task* task_ = nullptr;
  Device& device_;
  std::vector<ScoredJob> scored_;
  std::int64_t first_ = 0;  // with which the others are compared
  std::vector<std::int32_t> order_;
  std::span<const std::int32_t> unread_;
  std::vector<std::string> broken_;
  std::string checksums_;  // of the samples that were read
  std::int64_t batches_ = 0;
  std::size_t next_figure_at_ = 0;
  std::string running_figure_;
};

}  // namespace

Document evaluate(const EvalOptions& options, const Task& task) {
  Device device(options.device);
  const std::vector<ModelPtr> models = find_models(options.models, device, {options.targets, device});
  Document document = Eval(options, device).run(task, plan_jobs(models, options.targets, device));
  hold_to_first(document, limits_of(limit_flags_of(options)));
  return document;
}

Document eval_jobs(const EvalOptions& options, std::vector<Job> jobs, Device& device) {
  if (options.task == VisionTask::lm) return eval_language(options, std::move(jobs), device);
  const std::unique_ptr<Task> task = task_kind(options.task).make_task(options, first_of(jobs));
  return Eval(options, device).run(*task, std::move(jobs));
}

Document eval(const EvalOptions& options) {
  const EvalOptions settled = settled_options(options);
  require_one_device(options.device, options.predictions.has_value(), "--predictions");
  require(!options.against || !options.predictions, "--predictions cannot go with --against");
  const Limits limits = limits_of(limit_flags_of(settled));
  check_measured(limits, fmt::format("--task {}", name_of(options.task)),
                 [&](const Figure& figure) { return task_measures(options.task, figure); });
  return on_each_device(settled, [&](const EvalOptions& own) {
    Device device(own.device);
    const AdapterFormats adapter_formats(own.targets, device);
    const std::vector<ModelPtr> models = own.task == VisionTask::lm ? find_decoders(own.models, device, adapter_formats)
                                                                    : find_models(own.models, device, adapter_formats);
    if (own.against) return eval_against(own, models, device);
    Document document = eval_jobs(own, plan_jobs(models, own.targets, device), device);
    hold_to_first(document, limits);
    return document;
  });
}

}  // namespace nndyno
