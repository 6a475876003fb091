// Images, decoded and made ready for models.
#pragma once

#include "nndyno/measure/eval/task.h"
#include "nndyno/protocol/messages.h"

namespace nndyno {

// How an image becomes a model's inputs.
struct Recipe {
  Preprocess preprocess;
  std::vector<TensorInfo> inputs;  // the image, and perhaps DETR's mask of the pixels that are not padding
  std::size_t image_input = 0;

  bool makes_the_same_as(const Recipe& other) const;
};

// A recipe for these inputs, with `size` where they leave it open. Throws if they are not those of one image.
Recipe recipe_for(std::vector<TensorInfo> inputs, Size size);

Preprocess adjusted(Preprocess usual, const PreprocessOptions& options);

struct Batch {
  struct Serving {
    protocol::Infer request;
    std::vector<ImageFrame> frames;
  };

  std::vector<Serving> servings;    // for each recipe, with the images that could be read
  std::vector<std::string> broken;  // why each of the others could not
};

// Decodes each image once, on every CPU. `places` are in task.images().
Batch prepare_batch(const Task& task, const Path& folder, std::span<const std::int32_t> places,
                    std::span<const Recipe> recipes);

// How many images keep a batch within a few megabytes, or else one.
std::size_t batch_limit(std::span<const Recipe> recipes);

}  // namespace nndyno
