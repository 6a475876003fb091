#include "nndyno/features/log_mel.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/FFT>

#include "nndyno/core/wording.h"

namespace nndyno {
namespace {

// Slaney's scale: even steps up to 1 kHz, which is 15 mels, and even ratios above.
constexpr double kKneeHz = 1000;
constexpr double kKneeMel = 15;
const double kLogStep = std::log(6.4) / 27;

double hertz_of(double mel) {
  return mel < kKneeMel ? mel * kKneeHz / kKneeMel : kKneeHz * std::exp(kLogStep * (mel - kKneeMel));
}

}  // namespace

LogMel::LogMel(const MelSettings& settings) : settings_(settings) {
  const auto [rate, size, hop, bands, frames] = settings;
  require(rate > 0 && std::min({size - 1, hop, bands, frames}) > 0 && std::max({size, hop, bands}) <= 8192 &&
              frames <= (1 << 24) / std::max(hop, bands) && size < settings.window(),
          "the sizes of the log-mel spectrogram make no sense");
  for (std::int64_t i = 0; i < size; ++i)
    hann_.push_back(static_cast<float>(0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / size)));

  constexpr double kTopHz = 8000;
  const double step = (kKneeMel + std::log(kTopHz / kKneeHz) / kLogStep) / static_cast<double>(bands + 1);
  const std::int64_t last_bin = size / 2;
  for (std::int64_t i = 0; i < bands; ++i) {
    const double low = hertz_of(step * i);
    const double middle = hertz_of(step * (i + 1));
    const double high = hertz_of(step * (i + 2));
    Band& band = bands_.emplace_back();
    for (std::int64_t bin = 0; bin <= last_bin; ++bin) {
      const double hertz = 0.5 * rate * bin / last_bin;
      const double height = std::min((hertz - low) / (middle - low), (high - hertz) / (high - middle));
      if (height <= 0) continue;
      if (band.weights.empty()) band.first_bin = bin;
      band.weights.push_back(static_cast<float>(height * 2 / (high - low)));  // each triangle has an area of 1
    }
  }
}

Tensor LogMel::of(std::span<const float> wave) const {
  constexpr float kLeastPower = 1e-10F;
  constexpr float kRange = 8;  // in powers of 10 below the loudest
  const auto [rate, size, hop, bands, frames] = settings_;
  const std::int64_t window = settings_.window();
  require(std::ssize(wave) <= window, "the clip is longer than the model's window");

  // Frames are centred, and the padded wave is mirrored at its ends. Those that hold only padding need no work.
  const std::int64_t half = size / 2;
  const std::int64_t heard = std::min(frames, (std::ssize(wave) + half) / hop + 1);
  std::vector<float> padded((heard - 1) * hop + size);
  for (std::int64_t i = 0; i < std::ssize(padded); ++i) {
    const std::int64_t at = std::min(std::abs(i - half), 2 * (window - 1) - (i - half));
    if (at < std::ssize(wave)) padded[i] = wave[at];
  }

  Tensor features{{.dtype = DType::float32, .shape = {1, bands, frames}}, Bytes(bands * frames * sizeof(float))};
  Eigen::Map<Eigen::ArrayXXf> all(reinterpret_cast<float*>(features.data.data()), frames, bands);
  Eigen::FFT<float> fft({}, Eigen::FFT<float>::HalfSpectrum);
  std::vector<float> frame(size);
  std::vector<std::complex<float>> spectrum(size);
  std::vector<float> power(half + 1);
  for (std::int64_t i = 0; i < heard; ++i) {
    std::transform(hann_.begin(), hann_.end(), padded.begin() + i * hop, frame.begin(), std::multiplies());
    fft.fwd(spectrum.data(), frame.data(), size);
    for (std::size_t bin = 0; bin < power.size(); ++bin)
      power[bin] = spectrum[bin].real() * spectrum[bin].real() + spectrum[bin].imag() * spectrum[bin].imag();
    for (std::int64_t band = 0; const auto& [first_bin, weights] : bands_)
      all(i, band++) = std::inner_product(weights.begin(), weights.end(), power.begin() + first_bin, 0.0F);
  }
  auto sound = all.topRows(heard);
  sound = sound.max(kLeastPower).log() * std::numbers::log10e_v<float>;
  const float floor = std::max(sound.maxCoeff() - kRange, std::log10(kLeastPower));
  sound = (sound.max(floor) + 4) / 4;
  all.bottomRows(frames - heard) = (floor + 4) / 4;
  return features;
}

}  // namespace nndyno
