// From an image to a model's input.
#pragma once

#include <string_view>

#include "nndyno/samples/image/resize.h"

namespace nndyno {

// inception (also for an empty name), ovic, torchvision, stretch or letterbox.
Preprocess preprocess_preset(std::string_view name);

struct ImageLayout {
  Size size;  // -1 where the model leaves it open
  int channels = 3;
  bool channels_first = false;
};

// Throws unless the input takes one image of 1 or 3 channels.
ImageLayout image_layout(const TensorInfo& input);

// The input with a batch of 1, and with `size` where the model leaves its size open.
TensorInfo sized_input(TensorInfo input, Size size);

// Whether the input takes pixels as they are, so that mean and deviation do not apply.
bool takes_raw_pixels(const Preprocess& preprocess, const TensorInfo& input);

Placement place_image(Size image, Size input, const Preprocess& preprocess);

// The input with this many channels, if it leaves their number open.
TensorInfo with_channels(TensorInfo input, int channels);

// Size, layout, type and quantisation are those of `input`. Integers are rounded and clamped.
Tensor image_tensor(const Image& image, const Placement& placement, const Preprocess& preprocess,
                    const TensorInfo& input);

}  // namespace nndyno
