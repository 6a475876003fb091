#include "nndyno/measure/eval.h"

#include <fmt/format.h>

#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/eval/check.h"
#include "nndyno/measure/eval/evaluate.h"
#include "nndyno/measure/eval/verdicts.h"
#include "nndyno/samples/coco.h"
#include "nndyno/store/sha256.h"
#include "nndyno/tasks/image/image_task.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

void record_settings(Settings& settings, const EvalOptions& options) {
  settings["task"] = name_of(options.task);
  settings["images"] = options.images;
  if (options.truth) settings["truth"] = *options.truth;
  if (options.labels) settings["labels"] = *options.labels;
  if (options.output_name) settings["output_name"] = *options.output_name;
  if (options.head) settings["head"] = name_of(*options.head);
  if (options.ignore_label) settings["ignore_label"] = std::to_string(*options.ignore_label);
  if (options.budget) settings["budget"] = duration_text(*options.budget);
  if (options.ovic) settings["ovic"] = "true";
  if (options.min_accuracy) settings["min_accuracy"] = fmt::format("{}", *options.min_accuracy);
  if (options.max_drop) settings["max_drop"] = fmt::format("{}", *options.max_drop);
}

void check_options(const EvalOptions& options, const Task& task, std::size_t jobs) {
  const char* const hint = "give --truth, or a folder for each class";
  if (!task.has_truth() && (options.min_accuracy || options.max_drop || options.check_preprocess)) {
    throw bad_input(fmt::format("--min-accuracy, --max-drop and --check-preprocess need a truth; {}", hint));
  }
  if (!task.has_truth() && jobs == 1 && !options.predictions && !options.ovic) {
    throw bad_input(fmt::format("there is nothing to compare with; {}, or a second model or target", hint));
  }
  if (options.max_drop && jobs == 1) throw bad_input("--max-drop needs a second model or target");
  if (options.predictions && (!task_kind(options.task).writes_predictions || jobs > 1)) {
    throw bad_input("--predictions needs --task detect, and one model on one target");
  }
}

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
void add_thumbnails(std::span<Flip> flips, const Task& task) {
  constexpr std::size_t kMost = 24;
  for (Flip& flip : flips.first(std::min(flips.size(), kMost))) flip.thumbnail = task.thumbnail(flip.image);
}

class Eval {
 public:
  Eval(const EvalOptions& options, const Task& task)
      : options_(options), task_(&task), device_(options.device), order_(task_->samples().size()), unread_(order_) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  Document run() {
    Document document = begin_document("eval", device_, options_.device);
    record_settings(document.settings, options_);
    std::ranges::copy(task_->warnings(), std::back_inserter(document.warnings));
    std::vector<Job> jobs =
        plan_jobs(find_models(options_.models, device_, {options_.targets, device_}), options_.targets, device_);
    const auto meant = [](const Job& job) { return job.result.status != Status::skipped; };
    check_options(options_, *task_, std::ranges::count_if(jobs, meant));
    first_ = std::ranges::find_if(jobs, meant) - jobs.begin();
    scored_.reserve(jobs.size());
    for (Job& job : jobs) scored_.emplace_back(job, *task_, options_).start(device_);
    refuse_idle_flags(*task_, scored_);

    while (!unread_.empty() && std::ranges::any_of(scored_, &ScoredJob::running)) run_batch();
    if (broken_.size() == order_.size()) throw bad_input("no image could be read; the first: " + broken_.front());
    LeftOut left_out = task_->left_out();
    left_out.add_broken(broken_);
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
  void run_batch() {
    std::vector<Recipe> recipes;
    std::vector<std::pair<ScoredJob*, std::size_t>> turns;
    Duration pace{1};
    for (ScoredJob& scored : scored_) {
      if (!scored.running()) continue;
      const auto same = [&](const Recipe& recipe) { return recipe.makes_the_same_as(scored.recipe()); };
      turns.emplace_back(&scored, std::ranges::find_if(recipes, same) - recipes.begin());
      if (turns.back().second == recipes.size()) recipes.push_back(scored.recipe());
      pace += scored.last_run();
    }
    // A batch lasts about a second at most, which is all that a crash or Ctrl-C can lose.
    const std::size_t paced = batches_ == 0 ? 2 : 1 + std::chrono::seconds(1) / pace;
    const Batch batch = reader_.next(unread_, std::min({paced, batch_limit(recipes), unread_.size()}), recipes, pace);
    const std::size_t count = batch.checksums.size();
    unread_ = unread_.subspan(count);
    broken_.insert(broken_.end(), batch.broken.begin(), batch.broken.end());
    for (const std::uint32_t checksum : batch.checksums) checksums_ += fmt::format("{:08x}", checksum);
    if (batch.broken.size() == count) return;

    for (ScoredJob& scored : scored_) scored.miss(batch.servings.front().samples);
    // The first to run after the decoding finds colder caches, so each has that place in turn.
    std::ranges::rotate(turns, turns.begin() + batches_++ % std::ssize(turns));
    for (const auto& [scored, recipe] : turns) scored->take(batch.servings[recipe]);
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
    device_.observer().progress(fmt::format("image {} of {}{}", done, order_.size(), running_figure_),
                                static_cast<double>(done) / static_cast<double>(order_.size()));
  }

  void conclude(ScoredJob& scored, const LeftOut& left_out, const std::string& data_hash) {
    scored.finish(broken_, unread_);
    Result& result = scored.result();
    if (!result.evaluation) return;
    result.evaluation->data_hash = data_hash;
    const ScoredJob& first = scored_[first_];
    if (&scored != &first && !first.reached().empty()) compare(first, scored);
    try {
      if (options_.predictions) task_->write(scored.reached(), *options_.predictions);
      if (options_.check_preprocess && result.status == Status::ok) {
        check_preprocess(scored, *task_, device_.observer());
      }
    } catch (const Error& error) {
      result.fail(error);
    }
    apply_gates(result, left_out, options_.min_accuracy, options_.max_drop);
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
      comparison.flips.push_back({task_->samples()[ours.sample],
                                  task_->has_truth() ? task_->truth_of(ours) : std::nullopt, task_->text_of(theirs),
                                  task_->text_of(ours)});
    }
    add_thumbnails(comparison.flips, *task_);
    (*result.metrics)["agreement"] =
        1 - static_cast<double>(comparison.flip_count) / static_cast<double>(comparison.images);
    task_->describe_agreement(first.reached().first(comparison.images), scored.reached().first(comparison.images),
                              result);
    // One process each gives a ratio, but no interval and so no verdict.
    if (const auto ratio = paired_ratio(first.batch_medians(), scored.batch_medians())) {
      result.comparison = Comparison{.ratio = ratio->value, .baseline = first_};
    }
  }

  const EvalOptions& options_;
  const Task* task_;
  Device device_;
  std::vector<ScoredJob> scored_;
  std::int64_t first_ = 0;  // with which the others are compared
  std::vector<std::int32_t> order_;
  std::span<const std::int32_t> unread_;
  BatchReader reader_{*task_, options_.budget.has_value()};
  std::vector<std::string> broken_;
  std::string checksums_;  // of the samples that were read
  std::int64_t batches_ = 0;
  std::size_t next_figure_at_ = 0;
  std::string running_figure_;
};

}  // namespace

Document evaluate(const EvalOptions& options, const Task& task) { return Eval(options, task).run(); }

Document eval(const EvalOptions& options) {
  adjusted({}, options.preprocess);  // refuses bad ones before any work
  if (options.budget && (*options.budget <= Duration::zero() || *options.budget > std::chrono::minutes(10))) {
    throw bad_input("--budget is the time for one image, above 0 and up to 10m");
  }
  require(!options.head || options.task == VisionTask::detect, "--head is for --task detect");
  require(!options.ignore_label || options.task == VisionTask::segment, "--ignore-label is for --task segment");
  if (options.predictions) check_coco_destination(*options.predictions);
  const EvalOptions in_force = options.ovic ? with_ovic_protocol(options) : options;
  require_one_device(options.device, options.predictions.has_value(), "--predictions");
  return on_each_device(in_force,
                        [](const EvalOptions& own) { return evaluate(own, *task_kind(own.task).make_task(own)); });
}

}  // namespace nndyno
