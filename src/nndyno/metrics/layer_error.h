// How one layer's tensor differs from a reference's, in real values.
#pragma once

#include "nndyno/core/records.h"
#include "nndyno/metrics/layout.h"

namespace nndyno {

// Both take tensors of one shape, and hold only a block of each as doubles.
LayerError layer_error(const Tensor& reference, const Tensor& candidate, const LayerTolerance& tolerance);
ErrorPicture error_picture(const Tensor& reference, const Tensor& candidate, double max_abs, Channels kept);

}  // namespace nndyno
