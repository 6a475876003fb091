#include "nndyno/measure/eval/batch.h"

#include <algorithm>

#include "nndyno/os/parallel.h"

namespace nndyno {

Batch prepare_batch(const Task& task, std::span<const std::int32_t> places, std::span<const Recipe> recipes) {
  std::vector<LoadedSample> loaded(places.size());
  std::vector<std::optional<std::string>> problems(places.size());
  parallel_for(places.size(), [&](std::size_t i) {
    try {
      loaded[i] = task.load(places[i], recipes);
    } catch (const Error& error) {
      problems[i] = error.what();
    }
  });

  Batch batch{.servings = std::vector<Batch::Serving>(recipes.size(), {.request = {.meter_load = true}})};
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (problems[i]) batch.broken.push_back(*problems[i]);
    batch.checksums.push_back(loaded[i].checksum);
    for (std::size_t r = 0; r < loaded[i].samples.size(); ++r) {
      batch.servings[r].request.steps.push_back({std::move(loaded[i].inputs[r])});
      batch.servings[r].samples.push_back(std::move(loaded[i].samples[r]));
    }
  }
  return batch;
}

Batch BatchReader::next(std::span<const std::int32_t> unread, std::size_t count, const std::vector<Recipe>& recipes,
                        Duration pace) {
  constexpr std::size_t kTimedFirst = 100;
  constexpr std::size_t kUntimedForEachTimed = 9;
  Batch batch = ahead_.valid() ? ahead_.get() : Batch();
  // A model that has failed since then has taken its recipe away.
  if (batch.checksums.empty() || !std::ranges::equal(recipes, recipes_ahead_, &Recipe::makes_the_same_as)) {
    const auto start = Clock::now();
    batch = prepare_batch(*task_, unread.first(count), recipes);
    decoding_ = (Clock::now() - start) / static_cast<std::int64_t>(count);
  }
  const std::size_t size = batch.checksums.size();
  unread = unread.subspan(size);
  const bool worth_it = recipes.front().preprocess && decoding_ > pace / 4 && !unread.empty();
  const bool timed = time_all_ || !worth_it || timed_ <= kTimedFirst || untimed_ >= kUntimedForEachTimed * timed_;
  (timed ? timed_ : untimed_) += size - batch.broken.size();
  if (timed) return batch;

  for (Batch::Serving& serving : batch.servings) serving.timed = serving.request.meter_load = false;
  recipes_ahead_ = recipes;
  ahead_ = std::async(std::launch::async, [this, places = unread.first(std::min(count, unread.size()))] {
    return prepare_batch(*task_, places, recipes_ahead_);
  });
  return batch;
}

std::size_t batch_limit(std::span<const Recipe> recipes) {
  constexpr std::size_t kBytes = 16 << 20;
  std::size_t bytes = 1;
  for (const Recipe& recipe : recipes) {
    for (const TensorInfo& input : recipe.inputs) bytes += is_static(input.shape) ? byte_size(input) : 0;
  }
  return std::clamp<std::size_t>(kBytes / bytes, 1, 128);
}

}  // namespace nndyno
