// How one layer's tensor differs from a reference's, in real values.
#pragma once

#include "nndyno/core/internal.h"
#include "nndyno/metrics/layout.h"

namespace nndyno {

// An error passes element by element, or else by its norm.
struct LayerTolerance {
  double atol = 0;  // an element may be off by atol + rtol * |reference|
  double rtol = 0;
  double share = 0;     // of the elements, which may be off by more
  double relative = 0;  // the most that LayerError::relative may be
  NNDYNO_FIELDS(atol, rtol, share, relative)
};

struct Extremes {
  std::int64_t nan = 0;
  std::int64_t infinite = 0;
  std::int64_t saturated = 0;  // quantised, and at an end of the range that does not stand for zero
  NNDYNO_FIELDS(nan, infinite, saturated)
};

// The measures are over the elements that are finite on both sides.
struct LayerError {
  bool passes = true;
  double max_abs = 0;
  double mean_abs = 0;
  double relative = 0;  // |error| / |reference| by the Euclidean norm; 1 against a reference of zeros
  std::optional<double> cosine;
  std::optional<double> snr_db;  // absent without error or without signal
  std::int64_t worst_index = 0;
  std::int64_t outside = 0;    // elements beyond atol and rtol
  std::int64_t unmatched = 0;  // strings that differ, and NaNs and infinities that the other side lacks
  Extremes reference;
  Extremes candidate;
  NNDYNO_FIELDS(passes, max_abs, mean_abs, relative, cosine, snr_db, worst_index, outside, unmatched, reference,
                candidate)

  // For ranking: a new NaN is worse than any finite error.
  double severity() const;
};

struct ErrorPicture {
  std::vector<std::int64_t> histogram;  // of candidate - reference, in equal bins from -max_abs to max_abs
  std::int64_t rows = 0;                // bands of channels; the columns are bands of positions
  std::vector<std::int32_t> heat;       // row by row, each cell's largest error in 255ths of max_abs
  NNDYNO_FIELDS(histogram, rows, heat)
};

// Both take tensors of one shape, and hold only a block of each as doubles.
NNDYNO_INTERNAL LayerError layer_error(const Tensor& reference, const Tensor& candidate,
                                       const LayerTolerance& tolerance);
NNDYNO_INTERNAL ErrorPicture error_picture(const Tensor& reference, const Tensor& candidate, double max_abs,
                                           Channels kept);

}  // namespace nndyno
