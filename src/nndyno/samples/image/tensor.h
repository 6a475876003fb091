#pragma once

#include "nndyno/samples/image/preprocess.h"

namespace nndyno {

// The input with this many channels, if it leaves their number open.
TensorInfo with_channels(TensorInfo input, int channels);

// As image_tensor(), for an input that has its size, and with the image where the caller put it.
Tensor placed_image_tensor(const Image& image, const Placement& placement, const Preprocess& preprocess,
                           const TensorInfo& input);

}  // namespace nndyno
