// Band-limited interpolation by a sinc under a Kaiser window. soxr would do it, but it links OpenMP, which pins the
// whole process, and so each worker, to one CPU as it loads if OMP_PROC_BIND is set.
#include <cmath>
#include <numbers>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/samples/audio/audio.h"
#include "nndyno/samples/audio/limits.h"

namespace nndyno {
namespace {

// Flat to 0.86 of the lower Nyquist frequency, and about 100 dB down from that frequency on.
constexpr int kZeroCrossings = 48;
constexpr double kKaiserBeta = 10;
constexpr double kCutoff = 0.93;

double windowed_sinc(double x) {
  constexpr int kSteps = 512;  // between two zero crossings
  static const std::vector<double> kTable = [] {
    std::vector<double> table(kZeroCrossings * kSteps + 1, 1);
    const double peak = std::cyl_bessel_i(0, kKaiserBeta);
    for (std::size_t i = 1; i < table.size(); ++i) {
      const double at = static_cast<double>(i) / kSteps;
      const double window = std::cyl_bessel_i(0, kKaiserBeta * std::sqrt(1 - std::pow(at / kZeroCrossings, 2))) / peak;
      table[i] = window * std::sin(std::numbers::pi * at) / (std::numbers::pi * at);
    }
    return table;
  }();
  const double place = std::abs(x) * kSteps;
  const auto below = static_cast<std::size_t>(place);
  return below + 1 < kTable.size() ? std::lerp(kTable[below], kTable[below + 1], place - below) : 0;
}

}  // namespace

Audio resampled(const Audio& audio, std::int64_t rate) {
  if (rate == audio.rate) return audio;
  for (const std::int64_t each : {audio.rate, rate}) require(is_sample_rate(each), sample_rate_refusal(each));
  const std::int64_t up = rate / std::gcd(rate, audio.rate);
  const std::int64_t down = audio.rate / std::gcd(rate, audio.rate);
  const std::int64_t length = (std::ssize(audio.samples) * up + down - 1) / down;
  require(length <= kMostAudioSamples, "resampled audio would have more than 2^27 samples; cut it into shorter clips");

  const double scale = kCutoff * std::min(1.0, static_cast<double>(up) / down);
  const auto reach = static_cast<std::int64_t>(kZeroCrossings / scale) + 1;
  std::vector<float> padded(audio.samples.size() + 2 * reach);
  std::ranges::copy(audio.samples, padded.begin() + reach);

  Audio result{std::vector<float>(length), rate};
  std::vector<float> taps(2 * reach + 1);
  // Outputs that are `up` apart fall alike between two inputs, and so share their taps.
  for (std::int64_t phase = 0; phase < std::min(up, length); ++phase) {
    const double fraction = static_cast<double>(phase * down % up) / up;
    for (std::int64_t i = -reach; i <= reach; ++i) taps[i + reach] = scale * windowed_sinc(scale * (i - fraction));
    for (std::int64_t i = phase; i < length; i += up) {
      result.samples[i] = std::transform_reduce(taps.begin(), taps.end(), padded.begin() + i * down / up, 0.0F);
    }
  }
  return result;
}

}  // namespace nndyno
