#pragma once

#include "nndyno/samples/image/image.h"

namespace nndyno {

// Along one axis: `length` pixels of an image from `from` on are scaled to `scaled` pixels, which lie on a canvas
// from `to` on. They may overhang it.
struct AxisPlacement {
  int from = 0;
  int length = 0;
  int scaled = 0;
  int to = 0;

  // Where a point of the canvas is in the image.
  double origin_of(double on_canvas) const { return from + (on_canvas - to) * length / scaled; }
};

struct Placement {
  AxisPlacement x;
  AxisPlacement y;
};

// Antialiased, and equal to Pillow's crop and resize in every bit. Leaves the rest of the canvas as it is.
void draw_scaled(const Image& image, const Placement& placement, ResizeFilter filter, Image& canvas);

}  // namespace nndyno
