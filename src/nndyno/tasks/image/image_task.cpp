#include "nndyno/tasks/image/image_task.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/wording.h"
#include "nndyno/samples/image/partial.h"
#include "nndyno/samples/image/thumbnail.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

bool is_mask(const TensorInfo& input) { return input.name == "pixel_mask" && input.shape.size() == 3; }

// With `size` where they leave it open. Throws if they are not those of one image.
std::vector<TensorInfo> sized_inputs(std::vector<TensorInfo> inputs, Size size) {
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
  return inputs;
}

ImageFrame frame_of(Size image, const Recipe& recipe) {
  const ImageLayout layout = image_layout(image_input(recipe.inputs));
  return {image, layout.size, place_image(image, layout.size, *recipe.preprocess), *recipe.preprocess,
          layout.channels_first};
}

Region region_used(Size image, std::span<const Recipe> recipes) {
  Region all{image.width / 2, image.height / 2, image.width / 2 + 1, image.height / 2 + 1};
  for (const Recipe& recipe : recipes) {
    const ImageFrame frame = frame_of(image, recipe);
    const Region one = region_drawn(frame.placement, frame.input, frame.preprocess.filter);
    all = {std::min(all.left, one.left), std::min(all.top, one.top), std::max(all.right, one.right),
           std::max(all.bottom, one.bottom)};
  }
  return all;
}

}  // namespace

const TensorInfo& image_input(const std::vector<TensorInfo>& inputs) {
  return *std::ranges::find_if_not(inputs, is_mask);
}

Preprocess stretched(std::string_view preset) {
  Preprocess preprocess = preprocess_preset(preset);
  preprocess.framing = Framing::stretch;
  preprocess.crop = 1;
  return preprocess;
}

ImageTask::ImageTask(const EvalOptions& options, int side)
    : options_(options), folder_(options.images), size_(options.size.value_or(Size{side, side})) {}

std::vector<TensorInfo> ImageTask::shapes(const std::vector<TensorInfo>& declared) const {
  return options_.ovic ? std::vector<TensorInfo>() : sized_inputs(declared, size_);
}

Recipe ImageTask::recipe_for(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>& outputs,
                             const ModelFacts& /*model*/, std::vector<Warning>& warnings) const {
  Recipe recipe{sized_inputs(inputs, size_)};
  const TensorInfo& input = image_input(recipe.inputs);
  const Size fixed = image_layout(input).size;
  if (options_.size && fixed != size_) {
    throw bad_input(fmt::format("--size does not fit this model, which takes {}x{}", fixed.width, fixed.height));
  }
  Preprocess& preprocess = recipe.preprocess.emplace(adjusted(usual_preprocess(input, outputs), options_.preprocess));
  preprocess.raw_bytes = takes_raw_pixels(preprocess, input);
  if (preprocess.raw_bytes && (options_.preprocess.mean || options_.preprocess.deviation))
    warnings.push_back({Doubt::raw_pixels, "--mean and --deviation do not apply to an input of plain integers"});
  return recipe;
}

void ImageTask::check_flags(std::span<const Recipe> recipes) const {
  const auto scaled = [](const Recipe& recipe) { return !recipe.preprocess->raw_bytes; };
  const auto coloured = [](const Recipe& recipe) { return image_layout(image_input(recipe.inputs)).channels > 1; };
  const PreprocessOptions& given = options_.preprocess;
  require(!(given.mean || given.deviation) || std::ranges::any_of(recipes, scaled),
          "--mean and --deviation do not apply to an input of plain integers, which takes the pixels as they are");
  require(!given.channels || std::ranges::any_of(recipes, coloured),
          "--channels does not apply to an input of one channel");
}

LoadedSample ImageTask::load(std::int32_t index, std::span<const Recipe> recipes) const {
  const Path path = folder_ / samples_[index];
  const FileBytes file(path);
  const Image image = decode_image(path, file, [&](Size size) { return region_used(size, recipes); });
  LoadedSample loaded{.checksum = static_cast<std::uint32_t>(
                          crc32_z(0, reinterpret_cast<const Bytef*>(file.bytes().data()), file.bytes().size()))};
  for (const Recipe& recipe : recipes) {
    std::vector<Tensor>& tensors = loaded.inputs.emplace_back();
    for (const TensorInfo& input : recipe.inputs) {
      tensors.push_back(is_mask(input) ? tensor_of_numbers(input, std::vector<double>(element_count(input.shape), 1))
                                       : image_tensor(image, *recipe.preprocess, input));
    }
    loaded.samples.push_back({index, frame_of(image.size(), recipe)});
  }
  return loaded;
}

std::optional<std::string> ImageTask::input_problem(const std::vector<TensorInfo>& inputs) const {
  return options_.ovic ? ovic_input_problem(inputs) : std::nullopt;
}

std::optional<std::string> ImageTask::thumbnail(const std::string& sample) const try {
  return thumbnail_of(read_image(folder_ / sample));
} catch (const Error&) {
  return std::nullopt;  // it has gone since it was run, which must not cost the result
}

}  // namespace nndyno
