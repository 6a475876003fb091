// From a segmenter's output to a class for each pixel of the image.
#pragma once

#include "nndyno/samples/image/mask.h"
#include "nndyno/samples/sample.h"

namespace nndyno {

struct ClassMap {
  Mask mask;                 // with no class where the image was cut off, or the output is NaN
  std::string_view reading;  // what the output was taken for
  int class_count = 0;       // 0 where the output does not tell
};

// The first that has a height and a width. Throws if none has.
std::size_t map_output(const std::vector<Tensor>& outputs);

ClassMap class_map_of(const Tensor& output, const ImageFrame& frame);

}  // namespace nndyno
