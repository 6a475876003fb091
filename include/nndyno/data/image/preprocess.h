// From an image to a model's input.
#pragma once

#include "nndyno/core/internal.h"
#include "nndyno/data/image/resize.h"

namespace nndyno {

// How a picture gets the input's size. With a `crop` below 1, each keeps that share of the middle.
//   square: cut the largest middle part that has the input's proportions, then scale it
//   cover: scale until it covers the input, then cut the middle
//   stretch: scale each axis by itself
//   letterbox: scale until it fits inside the input, and pad with grey
NNDYNO_ENUM(Framing, square, cover, stretch, letterbox)
NNDYNO_ENUM(ChannelOrder, rgb, bgr)

struct Preprocess {
  std::string preset;
  Framing framing = Framing::stretch;
  double crop = 1;
  ResizeFilter filter = ResizeFilter::bilinear;
  // The input is (pixel - mean) / deviation, with pixels in 0..255 and channels in the model's order.
  std::vector<double> mean{127.5, 127.5, 127.5};
  std::vector<double> deviation{127.5, 127.5, 127.5};
  ChannelOrder channels = ChannelOrder::rgb;
  bool raw_bytes = false;  // an 8-bit input takes the pixels as they are (int8: less 128), whatever its quantisation
  NNDYNO_FIELDS(preset, framing, crop, filter, mean, deviation, channels, raw_bytes)
  bool operator==(const Preprocess&) const = default;
};

// inception (also for an empty name), ovic, torchvision, stretch or letterbox.
Preprocess preprocess_preset(std::string_view name);

struct ImageLayout {
  Size size;  // -1 where the model leaves it open
  int channels = 3;
  bool channels_first = false;
};

// Throws unless the input takes one image of 1 or 3 channels.
NNDYNO_INTERNAL ImageLayout image_layout(const TensorInfo& input);

// The input with a batch of 1, and with `size` where the model leaves its size open.
NNDYNO_INTERNAL TensorInfo sized_input(TensorInfo input, Size size);

// Whether the input takes pixels as they are, so that mean and deviation do not apply.
NNDYNO_INTERNAL bool takes_raw_pixels(const Preprocess& preprocess, const TensorInfo& input);

NNDYNO_INTERNAL Placement place_image(Size image, Size input, const Preprocess& preprocess);

// Size, layout, type and quantisation are those of `input`; an open size is the image's own. Integers are rounded
// and clamped.
NNDYNO_INTERNAL Tensor image_tensor(const Image& image, const Preprocess& preprocess, const TensorInfo& input);

}  // namespace nndyno
