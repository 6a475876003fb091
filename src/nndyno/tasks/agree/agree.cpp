// How near any model's outputs are to the first model's.
#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <future>

#include "nndyno/core/wording.h"
#include "nndyno/os/parallel.h"
#include "nndyno/result/doubts.h"
#include "nndyno/stats/proportion.h"
#include "nndyno/tasks/agree/nearness.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

using agreement::holds_amounts;

constexpr std::size_t kWorthAThread = 256 << 10;  // bytes

double step_of(const TensorInfo& output) {
  return output.quantization && !output.quantization->scales.empty() ? output.quantization->scales.front() : 0;
}

// Rounding takes a quantised output's small shares away altogether.
double slack_of(const TensorInfo& output) {
  return output.quantization ? 0.5 : element_size(output.dtype) < 4 ? 0.02 : 1e-3;
}

std::size_t class_count_in(Shape shape, bool over_chunks) {
  if (over_chunks) shape.erase(shape.begin());
  const bool one_row = std::ranges::count(shape, 1) + 1 == std::ssize(shape);
  return shape.empty() ? 1 : one_row ? element_count(shape) : shape.back();
}

class Agreement final : public Nearness {
 public:
  explicit Agreement(const SampleTask& task) : Nearness(task) {}

  // Of several outputs, the one that is furthest off counts.
  void compare(const Answer& first, const Answer& answer) override {
    const Sample& sample = answer.sample;
    const std::vector<Tensor>& outputs = answer.outputs;
    const std::vector<Tensor>& theirs = first.outputs;
    const std::vector<const Tensor*> ours = matched(theirs, outputs);
    if (reading_.empty()) choose_reading(first);
    agreement::Distance worst;
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      const bool scored = i == scores_ && !theirs[i].data.empty();
      const bool aside =
          scored && &first != &answer && holds_amounts(theirs[i].info) && theirs[i].data.size() > kWorthAThread;
      const auto find_rows = [&] { return divergences(theirs[i], *ours[i]); };
      auto rows = aside ? std::async(std::launch::async, find_rows) : std::future<std::vector<Divergence>>();
      const agreement::Distance distance = distance_of(sample.index, theirs[i], *ours[i]);
      worst.take_worse(distance);
      if (!scored) continue;
      if (holds_amounts(theirs[i].info)) {
        add_scores(sample.index, aside ? rows.get() : find_rows());
      } else {
        agreement_.add(1 - distance.relative);
      }
    }
    count(sample.index, worst);
  }

  void describe(Result& result) const override {
    Nearness::describe(result);
    EvalRecord& evaluation = *result.evaluation;
    if (!evaluation.comparison) return;
    record(result, "agreement", agreement_, {0, 1});
    record(result, "kl", kl_, {0, INFINITY});
    if (one_row_ && agreement_.count() > 0) {  // a proportion, which Student's interval would call certain at 1
      evaluation.intervals["agreement"] = *proportion(agreement_.count() - flip_count_, agreement_.count()).interval;
      evaluation.comparison->flip_count = flip_count_;
      evaluation.comparison->flips = flips_;
    }
    if (!reading_.empty()) evaluation.reading = reading_ + parts_text();
    if (!single_numbers_.empty()) {
      if (evaluation.comparison->verdict == AccuracyVerdict::inconclusive) evaluation.comparison->verdict.reset();
      result.warnings.push_back(
          {Doubt::single_number,
           fmt::format(
               "{} is one number, whose cosine shows only its sign; go by relative_error, and gate with --max-error",
               some_of(single_numbers_))});
    }
  }

 private:
  // Neither a wave's samples nor a stream's chunks are classes.
  void choose_reading(const Answer& first) {
    const std::vector<Tensor>& theirs = first.outputs;
    const std::optional<MadeAudio> wave = task_.made_audio_in(first);
    over_chunks_ = first.sample.clip.has_value();
    require(!theirs.empty(), "the first model has no output");
    const bool amounts = std::ranges::any_of(theirs, holds_amounts, &Tensor::info);
    std::vector<std::string> names;
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      const TensorInfo& info = theirs[i].info;
      names.push_back(info.name);
      if (holds_amounts(info) && number_count(info) == 1) single_numbers_.push_back(info.name);
      const bool classes = holds_amounts(info) && !is_complex(info.dtype) &&
                           class_count_in(info.shape, over_chunks_) > 1 && (!wave || wave->output != i);
      if (!scores_ && (classes || !amounts)) scores_ = i;
    }
    reading_ = names.size() > 1 ? "for each sample, the worst of " + some_of(names) : "output " + names.front();
    if (scores_ && amounts)
      reading_ += fmt::format("; agreement and kl take the last axis of {} for classes", theirs[*scores_].info.name);
    if (over_chunks_) reading_ += ", over all the chunks of a clip";
    one_row_ = amounts;
    worst_by_error_ = !single_numbers_.empty() || task_.options().max_error;
  }

  // A row at a time, so that wide logits stay in a core's cache.
  std::vector<Divergence> divergences(const Tensor& theirs, const Tensor& ours) const {
    const std::size_t classes = class_count_in(theirs.info.shape, over_chunks_);
    std::vector<Divergence> rows(number_count(theirs.info) / classes);
    if (&theirs == &ours) return rows;  // the first result, which agrees with itself
    const auto read = [&](const Tensor& scores, std::size_t row, std::vector<double>& values) -> std::span<double> {
      values.resize(classes);
      read_real_values(scores.info, scores.data, row * classes, values);
      return values;
    };
    bool shares = true;
    std::vector<double> scores;
    for (std::size_t row = 0; row < rows.size() && shares; ++row)
      shares = are_probabilities(read(theirs, row, scores), slack_of(theirs.info));
    const auto logs = [&](const std::vector<double>& values, const TensorInfo& info) {
      return log_probabilities(values, true, std::max<double>(step_of(info) / static_cast<double>(classes), FLT_MIN));
    };
    const std::size_t parts = std::min(1 + theirs.data.size() / (2 * kWorthAThread), rows.size());
    parallel_for(parts, [&](std::size_t part) {
      std::vector<double> a;
      std::vector<double> b;
      for (std::size_t row = part; row < rows.size(); row += parts) {
        rows[row] = divergence_of_logits(read(theirs, row, a), read(ours, row, b));
        if (shares) rows[row].kl = divergence_of_logits(logs(a, theirs.info), logs(b, ours.info)).kl;
      }
    });
    return rows;
  }

  void add_scores(std::int32_t sample, const std::vector<Divergence>& rows) {
    constexpr std::size_t kFlipsKept = 1000;
    one_row_ &= rows.size() == 1;
    double same = 0;
    double kl = 0;
    for (const Divergence& row : rows) {
      same += row.their_class == row.our_class ? 1 : 0;
      kl += row.kl;
    }
    agreement_.add(same / static_cast<double>(rows.size()));
    kl_.add(kl / static_cast<double>(rows.size()));
    if (rows.size() > 1 || same > 0 || std::cmp_greater(++flip_count_, kFlipsKept)) return;
    flips_.push_back({.image = task_.caption(sample),
                      .baseline = fmt::format("class {}", rows.front().their_class),
                      .answer = fmt::format("class {}", rows.front().our_class)});
  }

  std::optional<std::size_t> scores_;  // among the first model's outputs
  std::vector<std::string> single_numbers_;
  std::string reading_;
  RunningMean agreement_;
  RunningMean kl_;
  bool one_row_ = true;
  bool over_chunks_ = false;
  std::int64_t flip_count_ = 0;
  std::vector<Flip> flips_;
};

class Agreeing final : public SampleTask {
 public:
  explicit Agreeing(const Assignment& assignment) : SampleTask(assignment) {}

  std::unique_ptr<Scorer> scorer(const Scorer* /*first*/) const override { return std::make_unique<Agreement>(*this); }
};

const Registration<TaskKind> kAgree({.name = "agree",
                                     .metrics = {"cosine", "relative_error", "agreement", "kl"},
                                     .make = make_task<Agreeing>,
                                     .flags = {"--max-error"},
                                     .metrics_have_intervals = true,
                                     .against_first = true});

}  // namespace
}  // namespace nndyno
