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

std::size_t batch_limit(std::span<const Recipe> recipes) {
  constexpr std::size_t kBytes = 16 << 20;
  std::size_t bytes = 1;
  for (const Recipe& recipe : recipes) {
    for (const TensorInfo& input : recipe.inputs) bytes += is_static(input.shape) ? byte_size(input) : 0;
  }
  return std::clamp<std::size_t>(kBytes / bytes, 1, 128);
}

}  // namespace nndyno
