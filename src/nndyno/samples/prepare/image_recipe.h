// How a model's own files say that its images are prepared.
#pragma once

#include "nndyno/samples/image/preprocess.h"
#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {

// An image keeps its proportions, so each has a size of its own.
struct Edges {
  int shortest = 0;
  std::optional<int> longest;
  int multiple = 1;
  bool operator==(const Edges&) const = default;
};

struct ImageRecipe {
  std::string source;       // a file's name, or the metadata's
  PreprocessOptions steps;  // those that it states
  std::optional<Size> size;
  std::optional<Edges> edges;
  bool keeps_size = false;   // it resizes no image
  bool rounds_down = false;  // where a crop cannot lie in the very middle, as in transformers
  bool grey = false;
  std::optional<std::string> problem;  // why it cannot be followed; one who gives no images need not care
  bool operator==(const ImageRecipe&) const = default;

  std::optional<Size> size_for(Size image) const;
  // As place_image(), but it always scales before it cuts.
  Placement place(Size image, Size input, const Preprocess& preprocess) const;
};

// Absent if the model's files say nothing of images. It takes a peer's only if that has the same inputs.
std::optional<ImageRecipe> image_recipe(const ModelFacts& model, const std::vector<TensorInfo>& inputs);

}  // namespace nndyno
