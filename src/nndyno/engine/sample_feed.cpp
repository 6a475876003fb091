#include "nndyno/engine/sample_feed.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/os/parallel.h"
#include "nndyno/samples/prepare/roles.h"

namespace nndyno {
namespace {

Region region_used(Size image, std::span<const Preparer* const> preparers) {
  Region all{image.width / 2, image.height / 2, image.width / 2 + 1, image.height / 2 + 1};
  for (const Preparer* preparer : preparers) {
    const Region one = preparer->region_used(image);
    all = {std::min(all.left, one.left), std::min(all.top, one.top), std::max(all.right, one.right),
           std::max(all.bottom, one.bottom)};
  }
  return all;
}

std::vector<double> padding_mask(const Inputs& inputs) {
  const auto mask =
      std::ranges::find(inputs.tensors, Role::mask, [](const Tensor& input) { return role_of(input.info); });
  return mask != inputs.tensors.end() && mask->info.shape.size() <= 2 ? real_values(*mask) : std::vector<double>();
}

}  // namespace

SampleFeed::SampleFeed(const SampleSource& source, std::vector<std::int32_t> chosen,
                       std::vector<const Preparer*> preparers, AddTruth add_truth, bool time_all)
    : source_(source),
      chosen_(std::move(chosen)),
      preparers_(std::move(preparers)),
      add_truth_(std::move(add_truth)),
      time_all_(time_all) {}

SampleFeed::Loaded SampleFeed::load(std::int32_t index, const Preparers& preparers) const try {
  const RawSample raw = source_.read(index, [&](Size image) { return region_used(image, preparers); });
  Loaded loaded;
  for (const Preparer* preparer : preparers) loaded.inputs.push_back(preparer->make(raw));
  Sample sample{index, loaded.inputs.front().frame};
  loaded.checksum = add_truth_(sample, source_.checksum(index));
  loaded.truth = std::move(sample.truth);
  return loaded;
} catch (const Error& error) {
  return {.problem = error.what()};
}

std::vector<SampleFeed::Loaded> SampleFeed::load_all(std::size_t first, std::size_t count,
                                                     const Preparers& preparers) const {
  std::vector<Loaded> loaded(std::min(count, chosen_.size() - first));
  parallel_for(loaded.size(), [&](std::size_t i) { loaded[i] = load(chosen_[first + i], preparers); });
  return loaded;
}

void SampleFeed::serve(std::vector<Loaded> loaded, Batch& batch) {
  for (auto& [inputs, truth, checksum, problem] : loaded) {
    const std::int32_t index = chosen_[done_++];
    checksums_ += fmt::format("{:08x}", checksum);
    if (problem) {
      broken_.push_back(std::move(*problem));
      broken_places_.insert(index);
    }
    if (std::ranges::any_of(inputs, &Inputs::truncated)) truncations_.add(source_, index);
    std::size_t bytes = 1;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (const Tensor& tensor : inputs[i].tensors) bytes += tensor.data.size();
      batch.servings[i].samples.push_back(
          {index, std::move(inputs[i].frame), padding_mask(inputs[i]), truth, inputs[i].seconds, inputs[i].clip});
      if (inputs[i].clip) continue;
      batch.servings[i].request.steps.push_back({std::move(inputs[i].tensors)});
    }
    // A clip's outputs may be as large as all its audio.
    if (!inputs.empty() && inputs.front().clip) bytes += static_cast<std::size_t>(inputs.front().seconds * 64e3);
    sample_bytes_ = std::max(sample_bytes_, bytes);
  }
}

std::optional<Batch> SampleFeed::next(const Demand& demand) {
  constexpr std::size_t kMostBytes = 16 << 20;
  constexpr std::size_t kTimedFirst = 100;
  constexpr std::size_t kUntimedForEachTimed = 9;
  if (done_ == chosen_.size()) return std::nullopt;
  Batch batch{.serving_of = std::vector<std::size_t>(preparers_.size())};
  Preparers wanted;
  for (std::size_t i = 0; i < preparers_.size(); ++i) {
    if (!demand.running[i]) continue;
    const auto same = [&](const Preparer* other) { return other->makes_the_same_as(*preparers_[i]); };
    batch.serving_of[i] = std::ranges::find_if(wanted, same) - wanted.begin();
    if (batch.serving_of[i] == wanted.size()) wanted.push_back(preparers_[i]);
  }
  const std::size_t most =
      source_.kind() == SampleKind::arrays && done_ > 128 ? 1024 : 128;  // their size is known then
  const std::size_t count = std::min(demand.most, std::clamp<std::size_t>(kMostBytes / sample_bytes_, 1, most));
  std::vector<Loaded> loaded = ahead_.valid() ? ahead_.get() : std::vector<Loaded>();
  if (loaded.empty() || wanted != preparers_ahead_) {  // a subject may have failed since
    const auto start = Clock::now();
    loaded = load_all(done_, count, wanted);
    decoding_ = (Clock::now() - start) / std::ssize(loaded);
  }
  batch.servings.resize(wanted.size());
  serve(std::move(loaded), batch);

  const bool worth_it = source_.has(SampleKind::images) && decoding_ > demand.pace / 4 && done_ < chosen_.size();
  const bool timed = time_all_ || !worth_it || timed_ <= kTimedFirst || untimed_ >= kUntimedForEachTimed * timed_;
  (timed ? timed_ : untimed_) += batch.servings.front().samples.size();
  for (Batch::Serving& serving : batch.servings) serving.request.meter_load = timed;
  if (timed) return batch;
  preparers_ahead_ = wanted;
  ahead_ =
      std::async(std::launch::async, [this, first = done_, count] { return load_all(first, count, preparers_ahead_); });
  return batch;
}

std::vector<std::int32_t> SampleFeed::sound() const {
  std::vector<std::int32_t> places = chosen_;
  std::erase_if(places, [&](std::int32_t place) { return broken_places_.contains(place); });
  return places;
}

}  // namespace nndyno
