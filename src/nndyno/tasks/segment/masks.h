#pragma once

#include "nndyno/tasks/image/image_set.h"
#include "nndyno/tasks/options.h"

namespace nndyno {

struct MaskSet : ImageSet {
  std::vector<std::string> masks;  // for each image, from --truth on; none without a truth
};

// Pairs the images with the masks of the same name.
MaskSet find_masks(const EvalOptions& options);

}  // namespace nndyno
