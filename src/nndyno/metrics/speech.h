// MLTS's measures for speech models. A sequence is each step's output, and both sides have the same sizes.
#pragma once

#include <vector>

namespace nndyno {

using Sequence = std::vector<std::vector<double>>;

// One step of a synthesiser: 4 frames, each of 40 amplitudes, 7 aperiodicities, log F0 and voicing.
inline constexpr std::size_t kSpeechFrameSize = 49;
inline constexpr std::size_t kSpeechStepSize = 4 * kSpeechFrameSize;

// The RMS difference over amplitudes 1 to 39.
double mel_cep_distortion(const Sequence& actual, const Sequence& expected);

// The RMS difference over the frames that are voiced on both sides; 0 if there are none.
double log_f0_error(const Sequence& actual, const Sequence& expected);

// The edit distance between the steps' highest classes, in percent of the steps. A step with a NaN is wrong.
double phone_error_rate(const Sequence& actual, const Sequence& expected);

}  // namespace nndyno
