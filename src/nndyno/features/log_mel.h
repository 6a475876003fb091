// Whisper's log-mel spectrogram. The worker makes it for a whole model, where an application would, and the host for an
// encoder that runs alone.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno {

struct MelSettings {
  std::int64_t rate = 16000;
  std::int64_t fft_size = 400;
  std::int64_t hop = 160;
  std::int64_t bands = 80;
  std::int64_t frames = 3000;
  NNDYNO_FIELDS(rate, fft_size, hop, bands, frames)

  std::int64_t window() const { return frames * hop; }  // in samples
};

class LogMel {
 public:
  // Throws for settings that make no sense.
  explicit LogMel(const MelSettings& settings);

  // Float32, 1 x bands x frames. The wave is padded with silence, and must not be longer than the window.
  Tensor of(std::span<const float> wave) const;

 private:
  struct Band {
    std::size_t first_bin = 0;
    std::vector<float> weights;
  };

  MelSettings settings_;
  std::vector<float> hann_;
  std::vector<Band> bands_;
};

}  // namespace nndyno
