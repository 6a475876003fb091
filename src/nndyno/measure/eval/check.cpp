#include "nndyno/measure/eval/check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "nndyno/core/text.h"
#include "nndyno/tasks/image/image_task.h"

namespace nndyno {
namespace {

constexpr std::size_t kSample = 100;
constexpr std::array kShifts{0, -1, 1};

// The recipe in force comes first.
std::vector<Recipe> variants_of(const Recipe& recipe) {
  const Preprocess imagenet = preprocess_preset("torchvision");
  const std::vector<PreprocessOptions> normalisations{
      {},
      {.mean = {{127.5}}, .deviation = {{127.5}}},
      {.mean = std::vector{0.0}, .deviation = {{255.0}}},
      {.mean = imagenet.mean, .deviation = imagenet.deviation},
      {.mean = std::vector{0.0}, .deviation = {{1.0}}},
      {.mean = {{103.939, 116.779, 123.68}}, .deviation = {{1.0}}}};  // Caffe's
  const TensorInfo& input = image_input(recipe.inputs);
  std::vector<Recipe> variants{recipe};
  for (PreprocessOptions options : normalisations) {
    for (const ChannelOrder order : {ChannelOrder::rgb, ChannelOrder::bgr}) {
      options.channels = order;
      Recipe variant = recipe;
      variant.preprocess = adjusted(*recipe.preprocess, options);
      if (options.mean && takes_raw_pixels(*variant.preprocess, input)) continue;
      const auto same = [&](const Recipe& other) { return other.makes_the_same_as(variant); };
      if (std::ranges::none_of(variants, same)) variants.push_back(std::move(variant));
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

// For each variant, and within it for each shift.
std::vector<std::vector<Prediction>> predict(ScoredJob& scored, const Task& task, std::span<const Recipe> variants,
                                             const Observer& observer) {
  const Predictions known = scored.counted();
  std::vector<std::int32_t> sample(std::min(kSample, known.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = known[i * known.size() / sample.size()].sample;
  std::vector<std::vector<Prediction>> predictions(variants.size() * kShifts.size());
  for (std::size_t at = 0, count = 0; at < sample.size(); at += count) {
    observer.progress("trying other preprocessing", static_cast<double>(at) / static_cast<double>(sample.size()));
    count = std::min(batch_limit(variants), sample.size() - at);
    const Batch batch = prepare_batch(task, std::span(sample).subspan(at, count), variants);
    for (std::size_t variant = 0; variant < variants.size(); ++variant) {
      const Batch::Serving& serving = batch.servings[variant];
      const auto outputs = scored.try_out(serving);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        for (std::size_t shift = 0; shift < kShifts.size(); ++shift) {
          predictions[variant * kShifts.size() + shift].push_back(
              task.read(outputs[i], serving.samples[i], kShifts[shift]));
        }
      }
    }
  }
  return predictions;
}

}  // namespace

void check_preprocess(ScoredJob& scored, const Task& task, const Observer& observer) {
  if (!scored.recipe().preprocess) throw bad_input("--check-preprocess is for images");
  const auto figure = [&](Predictions some) { return task.metrics(some).at(scored.result().evaluation->headline()); };
  const std::vector<Recipe> variants = variants_of(scored.recipe());
  const auto predictions = predict(scored, task, variants, observer);
  if (predictions.front().empty()) return;
  PreprocessCheck check{.images = std::ssize(predictions.front()), .current = figure(predictions.front())};
  std::size_t best = 0;
  double best_value = check.current;
  for (std::size_t i = 1; i < predictions.size(); ++i) {
    const bool shifted = i % kShifts.size() != 0;
    const auto offset = shifted ? predictions[i].front().label_offset : std::nullopt;
    if (shifted && !offset) continue;
    const double value = figure(predictions[i]);
    check.trials.push_back(
        {preprocess_flags(*variants[i / kShifts.size()].preprocess, *variants.front().preprocess, offset), value});
    if (value > best_value) std::tie(best, best_value) = std::pair(i, value);
  }
  std::ranges::stable_sort(check.trials, std::greater(), &PreprocessTrial::value);
  const double level = 0.05 / static_cast<double>(check.trials.size());  // the best of many is lucky
  check.clearly_better = task.compare(predictions.front(), predictions[best], level).verdict == AccuracyVerdict::better;
  scored.result().evaluation->check = std::move(check);
}

}  // namespace nndyno
