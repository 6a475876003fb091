// The scorer of each task that has a truth: it reads each answer as a small prediction, and keeps that.
#pragma once

#include "nndyno/tasks/check_preprocess.h"

namespace nndyno {

// What a model made of one sample. For one beyond the budget, `answer` is empty, and so wrong.
template <class Content>
struct Prediction {
  std::int32_t sample = 0;
  Content answer{};
  std::optional<int> label_offset;
  std::optional<std::uint16_t> output;  // which it was read from, where there was a choice
  float merit = 0;                      // the lower, the worse the answer
};

// Notes in the evaluation which of several outputs was scored.
void note_chosen_output(std::size_t output, Result& result);

// A `Kind` is a task with a `Content` type, and these functions of its predictions:
//   read(answer, shift, first)   one answer; `shift` is added to the label offset, and `first` may be null
//   figure(all)                  the main figure
//   describe(reached, all, result)  the metrics, and the evaluation's details
//   compare(baseline, all, level)   a paired test at that level of significance
//   agree(first, ours), text_of(one), truth_of(one)
// It may have these too:
//   spoilt(outputs)   the output that is of no use though it is not blank, or else the end
//   revise(all)       changes the predictions in the light of the last one
template <class Kind>
class Predictions final : public TrialScorer {
 public:
  using One = Prediction<typename Kind::Content>;

  Predictions(const Kind& task, const Scorer* first, int shift = 0)
      : task_(task), first_(static_cast<const Predictions*>(first)), shift_(shift) {}

  void add(const Answer& ours, const Answer* first) override {
    auto blank = std::ranges::find_if(ours.outputs, is_blank);
    if constexpr (requires { task_.spoilt(ours.outputs); }) {
      if (blank == ours.outputs.end()) {
        blank = task_.spoilt(ours.outputs);
        in_part_ |= blank != ours.outputs.end();
      }
    }
    if (blank != ours.outputs.end() && blanks_++ == 0)
      first_blank_ = "'" + blank->info.name + "', on " + task_.name(ours.sample.index);
    if constexpr (requires { all_.back().answer.shrink(); }) {
      if (!all_.empty()) all_.back().answer.shrink();
    }
    all_.push_back(task_.read(ours, shift_, first_ != nullptr && first != nullptr ? &first_->all_.back() : nullptr));
    if constexpr (requires { task_.revise(all_); }) task_.revise(all_);
    ++reached_;
  }

  void miss(std::int32_t sample) override { all_.push_back({sample}); }
  std::optional<double> figure() const override {
    return task_.has_truth() && reached_ > 0 ? std::optional(task_.figure(reached())) : std::nullopt;
  }

  void describe(Result& result) const override {
    EvalRecord& evaluation = *result.evaluation;
    evaluation.label_offset = label_offset();
    if (all_.front().output) note_chosen_output(*all_.front().output, result);
    if (blanks_ > 0 && result.status == Status::ok) {
      result.fail_check(std::string(in_part_ ? "an output has" : "an output is all") + " NaN or infinity on " +
                        std::to_string(blanks_) + " of the samples; the first is " + first_blank_);
    }
    task_.describe(reached(), all_, result);
    if (task_.has_truth() && task_.options().budget) (*result.metrics)[evaluation.headline() + "_reached"] = *figure();
    if (first_ != nullptr && first_->reached_ > 0) compare_with_first(result);
  }

  std::optional<int> label_offset() const override { return all_.front().label_offset; }
  AccuracyComparison against(const TrialScorer& baseline, double level) const override {
    const std::span<const One> theirs = static_cast<const Predictions&>(baseline).all_;
    const std::size_t both = std::min(theirs.size(), all_.size());
    return task_.compare(theirs.first(both), all().first(both), level);
  }

  std::span<const One> all() const { return all_; }
  std::span<const One> reached() const { return all().first(reached_); }

 private:
  void compare_with_first(Result& result) const {
    constexpr std::size_t kFlipsKept = 1000;
    AccuracyComparison& comparison =
        result.evaluation->comparison.emplace(task_.has_truth() ? against(*first_, 0.05) : AccuracyComparison());
    comparison.images = static_cast<std::int64_t>(std::min(first_->reached_, reached_));
    for (std::int64_t i = 0; i < comparison.images; ++i) {
      const auto& [theirs, ours] = std::tie(first_->all_[i], all_[i]);
      if (task_.agree(theirs, ours) || std::cmp_greater(++comparison.flip_count, kFlipsKept)) continue;
      comparison.flips.push_back({task_.caption(ours.sample), task_.has_truth() ? task_.truth_of(ours) : std::nullopt,
                                  task_.text_of(theirs), task_.text_of(ours)});
    }
    (*result.metrics)["agreement"] =
        1 - static_cast<double>(comparison.flip_count) / static_cast<double>(comparison.images);
  }

  const Kind& task_;
  const Predictions* first_;
  int shift_;
  std::vector<One> all_;
  std::size_t reached_ = 0;
  std::int64_t blanks_ = 0;
  bool in_part_ = false;
  std::string first_blank_;
};

// The base of such a task.
template <class Kind>
class PredictingTask : public SampleTask {
 public:
  std::unique_ptr<Scorer> scorer(const Scorer* first) const override {
    return std::make_unique<Predictions<Kind>>(static_cast<const Kind&>(*this), first);
  }

 private:
  friend Kind;
  PredictingTask() = delete;
  using SampleTask::SampleTask;

  void finish(ModelSubject& subject, const Preparer& preparer, const Scorer& /*scorer*/) const override {
    if (!options().check_preprocess) return;
    check_preprocess(*this, subject, preparer, [&](int shift) {
      return std::make_unique<Predictions<Kind>>(static_cast<const Kind&>(*this), nullptr, shift);
    });
  }
};

}  // namespace nndyno
