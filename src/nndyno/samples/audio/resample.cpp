// Band-limited interpolation by a sinc under a Kaiser window. soxr would do it, but it links OpenMP, which pins the
// whole process, and so each worker, to one CPU as it loads if OMP_PROC_BIND is set.
#include "nndyno/samples/audio/resample.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "nndyno/core/wording.h"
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

Resampler::Resampler(std::int64_t from, std::int64_t to) {
  for (const std::int64_t each : {from, to}) require(is_sample_rate(each), sample_rate_refusal(each));
  up_ = to / std::gcd(from, to);
  down_ = from / std::gcd(from, to);
  scale_ = kCutoff * std::min(1.0, static_cast<double>(up_) / down_);
  reach_ = static_cast<std::int64_t>(kZeroCrossings / scale_) + 1;
  held_.resize(reach_);
}

void Resampler::add(std::span<const float> samples, std::vector<float>& resampled) {
  held_.insert(held_.end(), samples.begin(), samples.end());
  if (samples.empty()) held_.resize(held_.size() + reach_);
  const std::int64_t settled = std::max<std::int64_t>(dropped_ + std::ssize(held_) - 2 * reach_, 0);
  const std::int64_t end = (settled * up_ + down_ - 1) / down_;
  resampled.resize(resampled.size() + end - made_);
  const std::span fresh = std::span(resampled).last(end - made_);
  std::vector<float> taps(2 * reach_ + 1);
  // Outputs that are `up` apart fall alike between two inputs, and so share their taps.
  for (std::int64_t phase = made_; phase < std::min(made_ + up_, end); ++phase) {
    const double fraction = static_cast<double>(phase * down_ % up_) / up_;
    for (std::int64_t i = -reach_; i <= reach_; ++i) taps[i + reach_] = scale_ * windowed_sinc(scale_ * (i - fraction));
    for (std::int64_t i = phase; i < end; i += up_)
      fresh[i - made_] = std::transform_reduce(taps.begin(), taps.end(), &held_[i * down_ / up_ - dropped_], 0.0F);
  }
  made_ = end;
  held_.erase(held_.begin(), held_.begin() + (settled - dropped_));
  dropped_ = settled;
}

}  // namespace nndyno
