#include "nndyno/tasks/check_preprocess.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "nndyno/core/text.h"
#include "nndyno/samples/image/preprocess.h"

namespace nndyno {
namespace {

constexpr std::size_t kSample = 100;
constexpr std::array kShifts{0, -1, 1};

// The one in force comes first.
std::vector<Preprocess> variants_of(const Preprocess& current, const TensorInfo& input) {
  const Preprocess imagenet = preprocess_preset("torchvision");
  const std::vector<PreprocessOptions> normalisations{
      {},
      {.mean = {{127.5}}, .deviation = {{127.5}}},
      {.mean = std::vector{0.0}, .deviation = {{255.0}}},
      {.mean = imagenet.mean, .deviation = imagenet.deviation},
      {.mean = std::vector{0.0}, .deviation = {{1.0}}},
      {.mean = {{103.939, 116.779, 123.68}}, .deviation = {{1.0}}}};  // Caffe's
  std::vector<Preprocess> variants{current};
  for (PreprocessOptions options : normalisations) {
    for (const ChannelOrder order : {ChannelOrder::rgb, ChannelOrder::bgr}) {
      options.channels = order;
      Preprocess variant = adjusted(current, options);
      if (options.mean && takes_raw_pixels(variant, input)) continue;
      if (std::ranges::count(variants, variant) == 0) variants.push_back(std::move(variant));
    }
  }
  return variants;
}

std::string channel_values(const std::vector<double>& values) {
  const bool equal = std::ranges::count(values, values.front()) == std::ssize(values);
  return fmt::format("{}", fmt::join(std::span(values).first(equal ? 1 : values.size()), ","));
}

// What the user would add to the command.
std::string preprocess_flags(const Preprocess& tried, const Preprocess& current, std::optional<int> label_offset) {
  std::vector<std::string> flags;
  if (tried.mean != current.mean || tried.deviation != current.deviation || tried.raw_bytes != current.raw_bytes) {
    flags.push_back(
        fmt::format("--mean {} --deviation {}", channel_values(tried.mean), channel_values(tried.deviation)));
  }
  if (tried.channels != current.channels) flags.push_back(fmt::format("--channels {}", name_of(tried.channels)));
  if (label_offset) flags.push_back(fmt::format("--label-offset {}", *label_offset));
  return join(flags, " ");
}

}  // namespace

void check_preprocess(const SampleTask& task, ModelSubject& subject, const Preparer& preparer,
                      const std::function<std::unique_ptr<TrialScorer>(int shift)>& scorer_for) {
  EvalRecord& evaluation = *subject.result().evaluation;
  require(evaluation.preprocess.has_value(), "--check-preprocess is for images");
  const std::vector<Preprocess> variants = variants_of(*evaluation.preprocess, preparer.image_input());
  std::deque<Preparer> preparers;
  std::vector<const Preparer*> each;
  std::vector<std::unique_ptr<TrialScorer>> scorers;  // for each variant, and within it for each shift
  for (const Preprocess& variant : variants) {
    each.push_back(&preparers.emplace_back(preparer.with_preprocess(variant)));
    for (const int shift : kShifts) scorers.push_back(scorer_for(shift));
  }
  SampleFeed feed = task.trial_feed(kSample, each);
  PreprocessCheck check;
  run_samples(feed, std::vector<Subject*>(variants.size(), &subject), [&](const Answers& answers) {
    for (std::size_t i = 0; i < scorers.size(); ++i) {
      for (const Answer& answer : answers[i / kShifts.size()]) scorers[i]->add(answer, nullptr);
    }
    check.images += std::ssize(answers.front());
    task.observer().progress("trying other preprocessing",
                             static_cast<double>(feed.done()) / static_cast<double>(feed.size()));
  });
  if (check.images == 0 || !subject.running()) return;
  check.current = *scorers.front()->figure();
  const TrialScorer* best = scorers.front().get();
  for (std::size_t i = 1; i < scorers.size(); ++i) {
    const bool shifted = i % kShifts.size() != 0;
    const auto offset = shifted ? scorers[i]->label_offset() : std::nullopt;
    if (shifted && !offset) continue;
    check.trials.push_back(
        {preprocess_flags(variants[i / kShifts.size()], variants.front(), offset), *scorers[i]->figure()});
    if (check.trials.back().value > best->figure()) best = scorers[i].get();
  }
  std::ranges::stable_sort(check.trials, std::greater(), &PreprocessTrial::value);
  const double level = 0.05 / static_cast<double>(check.trials.size());  // the best of many is lucky
  check.clearly_better = best->against(*scorers.front(), level).verdict == AccuracyVerdict::better;
  evaluation.check = std::move(check);
}

}  // namespace nndyno
