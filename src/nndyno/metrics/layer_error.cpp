#include "nndyno/metrics/layer_error.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "nndyno/core/blocks.h"

namespace nndyno {
namespace {

constexpr std::size_t kBins = 21;
constexpr std::size_t kMostBands = 16;

std::int64_t saturated(const Tensor& tensor) {
  if (!tensor.info.quantization || !is_integer(tensor.info.dtype)) return 0;
  const std::vector<std::int64_t>& zeros = tensor.info.quantization->zero_points;
  const double zero = zeros.empty() ? 0 : static_cast<double>(zeros.front());
  const Range range = integer_range(tensor.info.dtype);
  std::int64_t total = 0;
  any_number(tensor, [&](double number) {
    total += number != zero && (number == range.low || number == range.high) ? 1 : 0;
    return false;
  });
  return total;
}

void count_extreme(double value, Extremes& extremes) {
  extremes.nan += std::isnan(value) ? 1 : 0;
  extremes.infinite += std::isinf(value) ? 1 : 0;
}

bool holds_numbers(const Tensor& tensor) { return element_size(tensor.info.dtype) > 0; }

LayerError error_of_strings(const Tensor& reference, const Tensor& candidate) {
  if (reference.data == candidate.data) return {};
  LayerError error{.passes = false, .unmatched = static_cast<std::int64_t>(element_count(reference.info.shape))};
  if (reference.info.dtype != candidate.info.dtype) return error;
  const std::vector<std::string> a = unpack_strings(reference.data);
  const std::vector<std::string> b = unpack_strings(candidate.data);
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) error.unmatched -= a[i] == b[i] ? 1 : 0;
  return error;
}

// The band that each of `count` places falls in, times `stride`.
std::vector<std::uint8_t> bands(std::size_t count, std::size_t stride) {
  std::vector<std::uint8_t> band(count);
  for (std::size_t b = 0, used = std::min(count, kMostBands); b < used; ++b) {
    std::fill(band.begin() + b * count / used, band.begin() + (b + 1) * count / used, b * stride);
  }
  return band;
}

}  // namespace

double LayerError::severity() const { return unmatched > 0 ? HUGE_VAL : relative; }

LayerError layer_error(const Tensor& reference, const Tensor& candidate, const LayerTolerance& tolerance) {
  if (!holds_numbers(reference) || !holds_numbers(candidate)) return error_of_strings(reference, candidate);
  LayerError error;
  double sum = 0, noise = 0, signal = 0, power = 0, product = 0, largest = 0, outside = 0;
  std::size_t finite = number_count(reference.info);
  for_each_block(reference, candidate, [&](std::size_t first, std::span<double> a, std::span<double> b) {
    zero_non_finite(a, b, [&](double theirs, double ours) {
      count_extreme(theirs, error.reference);
      count_extreme(ours, error.candidate);
      error.unmatched += theirs == ours || (std::isnan(theirs) && std::isnan(ours)) ? 0 : 1;
      --finite;
    });
    double most = 0;
#pragma omp simd reduction(+ : sum, noise, signal, power, product, outside) reduction(max : most)
    for (std::size_t i = 0; i < a.size(); ++i) {
      const double gap = std::fabs(b[i] - a[i]);
      most = gap > most ? gap : most;
      outside += gap > tolerance.atol + tolerance.rtol * std::fabs(a[i]) ? 1.0 : 0.0;
      sum += gap;
      noise += gap * gap;
      signal += a[i] * a[i];
      power += b[i] * b[i];
      product += a[i] * b[i];
    }
    if (most <= largest) return;
    largest = most;
    std::size_t worst = 0;
    while (std::fabs(b[worst] - a[worst]) < most) ++worst;
    error.worst_index = static_cast<std::int64_t>(first + worst);
  });
  error.max_abs = largest;
  error.outside = static_cast<std::int64_t>(outside);
  error.mean_abs = finite > 0 ? sum / static_cast<double>(finite) : 0;
  if (noise > 0) error.relative = signal > 0 && std::isfinite(noise) ? std::sqrt(noise / signal) : 1;
  if (std::isnormal(signal) && std::isnormal(power)) error.cosine = product / std::sqrt(signal) / std::sqrt(power);
  if (std::isnormal(signal) && std::isnormal(noise)) error.snr_db = 10 * std::log10(signal / noise);
  error.reference.saturated = saturated(reference);
  error.candidate.saturated = saturated(candidate);
  error.passes = error.unmatched == 0 &&
                 (outside <= tolerance.share * static_cast<double>(finite) || error.relative <= tolerance.relative);
  return error;
}

ErrorPicture error_picture(const Tensor& reference, const Tensor& candidate, double max_abs, Channels kept) {
  const bool channels_last = kept == Channels::last;
  if (max_abs <= 0 || !std::isfinite(max_abs)) return {};
  // The data is `outer` runs of `inner` numbers. One of the two counts channels, and the other positions.
  const Shape& shape = reference.info.shape;
  const std::size_t count = number_count(reference.info);
  const auto first = std::ranges::find_if(shape, [](std::int64_t size) { return size > 1; });
  const std::size_t channels = first == shape.end() ? 1 : channels_last ? shape.back() : *first;
  const std::size_t rows = std::min(channels, kMostBands);
  const std::size_t columns = std::min(count / channels, kMostBands);
  std::vector<std::uint8_t> outer = bands(channels, columns);
  std::vector<std::uint8_t> inner = bands(count / channels, 1);
  if (channels_last) std::swap(outer, inner);

  ErrorPicture picture{.histogram = std::vector<std::int64_t>(kBins), .rows = static_cast<std::int64_t>(rows)};
  std::vector<double> cells(rows * columns);
  std::size_t run = 0, place = 0;
  const double scale = 1 / max_abs;
  for_each_pair(reference, candidate, [&](std::size_t, double a, double b) {
    if (const double share = (b - a) * scale; std::isfinite(share)) {
      ++picture.histogram[std::clamp<int>(static_cast<int>((share + 1) * (kBins / 2.0)), 0, kBins - 1)];
      double& cell = cells[outer[run] + inner[place]];
      if (std::fabs(share) > cell) cell = std::fabs(share);
    }
    if (++place == inner.size()) place = 0, ++run;
  });
  for (const double cell : cells) picture.heat.push_back(static_cast<std::int32_t>(std::lround(cell * 255)));
  return picture;
}

}  // namespace nndyno
