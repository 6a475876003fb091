// The sizes that a generated input gets where the model leaves them open.
#pragma once

#include "nndyno/samples/prepare/image_recipe.h"

namespace nndyno {

struct OpenSizes {
  Shape shape;         // open still where nothing is known
  std::string source;  // the model's file that states them; empty if they are only usual for the kind of input
  bool operator==(const OpenSizes&) const = default;
};

// For those of the inputs that are open, and whose kind is plain to see.
std::map<std::string, OpenSizes> open_sizes(const std::vector<TensorInfo>& inputs, const ModelFacts& model,
                                            const std::optional<ImageRecipe>& recipe);

// Whether it has four axes, one of which may be an image's channels.
bool is_image_input(const TensorInfo& input);

}  // namespace nndyno
