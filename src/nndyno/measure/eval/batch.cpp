#include "nndyno/measure/eval/batch.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/parallel.h"
#include "nndyno/core/text.h"

namespace nndyno {
namespace {

bool same_form(const TensorInfo& a, const TensorInfo& b) {
  const Quantization none;
  const Quantization& ours = a.quantization ? *a.quantization : none;
  const Quantization& theirs = b.quantization ? *b.quantization : none;
  return a.dtype == b.dtype && a.shape == b.shape && ours.scales == theirs.scales &&
         ours.zero_points == theirs.zero_points;
}

protocol::Step step_of(const Image& image, const Recipe& recipe) {
  protocol::Step step;
  for (const TensorInfo& input : recipe.inputs) {
    step.inputs.push_back(&input == &recipe.inputs[recipe.image_input]
                              ? image_tensor(image, recipe.preprocess, input)
                              : tensor_of_numbers(input, std::vector<double>(element_count(input.shape), 1)));
  }
  return step;
}

std::vector<double> for_each_channel(const std::vector<double>& values) {
  if (values.size() != 1 && values.size() != 3) throw bad_input("--mean and --deviation take one number or three");
  return values.size() == 1 ? std::vector(3, values.front()) : values;
}

}  // namespace

bool Recipe::makes_the_same_as(const Recipe& other) const {
  return preprocess == other.preprocess && std::ranges::equal(inputs, other.inputs, same_form);
}

Recipe recipe_for(std::vector<TensorInfo> inputs, Size size) {
  const auto is_mask = [](const TensorInfo& input) { return input.name == "pixel_mask" && input.shape.size() == 3; };
  if (std::ssize(inputs) - std::ranges::count_if(inputs, is_mask) != 1) {
    throw bad_input(fmt::format("the model has {} inputs, but eval feeds one image", inputs.size()));
  }
  const auto image = std::ranges::find_if_not(inputs, is_mask);
  *image = sized_input(*image, size);
  const Size sized = image_layout(*image).size;
  for (TensorInfo& input : inputs) {
    if (is_mask(input)) {
      const Shape whole{1, sized.height, sized.width};
      for (std::size_t i = 0; i < whole.size(); ++i) input.shape[i] = input.shape[i] < 0 ? whole[i] : input.shape[i];
    }
  }
  const auto place = static_cast<std::size_t>(image - inputs.begin());
  return {{}, std::move(inputs), place};
}

Preprocess adjusted(Preprocess usual, const PreprocessOptions& options) {
  Preprocess preprocess = options.preset ? preprocess_preset(*options.preset) : std::move(usual);
  preprocess.framing = options.framing.value_or(preprocess.framing);
  preprocess.crop = options.crop.value_or(preprocess.crop);
  preprocess.filter = options.filter.value_or(preprocess.filter);
  preprocess.channels = options.channels.value_or(preprocess.channels);
  preprocess.mean = for_each_channel(options.mean.value_or(preprocess.mean));
  preprocess.deviation = for_each_channel(options.deviation.value_or(preprocess.deviation));
  if (options.mean || options.deviation) preprocess.raw_bytes = false;
  if (std::isnan(preprocess.crop) || preprocess.crop < 0.01 || preprocess.crop > 1)
    throw bad_input("--crop is a share from 0.01 to 1, like 0.875");
  if (std::ranges::min(preprocess.deviation) <= 0) throw bad_input("--deviation must be more than 0");
  return preprocess;
}

Batch prepare_batch(const Task& task, const Path& folder, std::span<const std::int32_t> places,
                    std::span<const Recipe> recipes) {
  struct Prepared {
    std::vector<protocol::Step> steps;
    Size size;
    std::optional<std::string> problem;
  };
  std::vector<Prepared> prepared(places.size());
  parallel_for(places.size(), [&](std::size_t i) {
    try {
      const Image image = read_image(folder / task.images()[places[i]]);
      prepared[i].size = image.size();
      for (const Recipe& recipe : recipes) prepared[i].steps.push_back(step_of(image, recipe));
    } catch (const Error& error) {
      prepared[i].problem = error.what();
    }
  });

  Batch batch{.servings = std::vector<Batch::Serving>(recipes.size(), {.request = {.meter_load = true}})};
  for (std::size_t i = 0; i < places.size(); ++i) {
    auto& [steps, size, problem] = prepared[i];
    if (problem) batch.broken.push_back(*problem);
    for (std::size_t r = 0; r < recipes.size() && !problem; ++r) {
      const Size input = image_layout(recipes[r].inputs[recipes[r].image_input]).size;
      batch.servings[r].request.steps.push_back(std::move(steps[r]));
      batch.servings[r].frames.push_back({places[i], size, input, place_image(size, input, recipes[r].preprocess)});
    }
  }
  return batch;
}

std::size_t batch_limit(std::span<const Recipe> recipes) {
  constexpr std::size_t kBytes = 16 << 20;
  std::size_t bytes = 1;
  for (const Recipe& recipe : recipes) bytes += byte_size(recipe.inputs[recipe.image_input]);
  return std::clamp<std::size_t>(kBytes / bytes, 1, 128);
}

}  // namespace nndyno
