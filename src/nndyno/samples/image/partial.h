// Reading no more of an image than is needed.
#pragma once

#include <functional>

#include "nndyno/samples/image/resize.h"

namespace nndyno {

// The pixels from `left` and `top` on, and before `right` and `bottom`.
struct Region {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

// From an image's size to the part of it that will be used.
using WantedRegion = std::function<Region(Size)>;

// As read_image, from the file's content. What lies outside the wanted region may be left black.
Image decode_image(const Path& path, const FileBytes& file, const WantedRegion& wanted = {});

// That of read_image's result.
Size image_size(const Path& path);

// All of an image on which the result of draw_scaled depends.
Region region_drawn(const Placement& placement, Size canvas, ResizeFilter filter);

}  // namespace nndyno
