#include "nndyno/samples/image/resize.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "nndyno/samples/image/convolve.h"
#include "nndyno/samples/image/partial.h"

namespace nndyno {
namespace {

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

struct Kernel {
  double reach;
  double (*weight)(double);
};

Kernel kernel_of(ResizeFilter filter) {
  if (filter == ResizeFilter::area) return {0.5, [](double x) { return x > -0.5 && x <= 0.5 ? 1.0 : 0.0; }};
  if (filter == ResizeFilter::bilinear) return {1, [](double x) { return std::max(0.0, 1 - std::abs(x)); }};
  if (filter == ResizeFilter::lanczos) return {3, [](double x) { return std::abs(x) < 3 ? sinc(x) * sinc(x / 3) : 0; }};
  return {2, [](double x) {  // Keys' cubic, with a = -0.5
            x = std::abs(x);
            if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
            return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
          }};
}

Taps nearest_taps(const AxisPlacement& axis, int begin, int end) {
  Taps taps{.width = 1};
  const double step = static_cast<double>(axis.length) / axis.scaled;
  double centre = step / 2;
  for (int i = 0; i < end; ++i, centre += step) {
    if (i >= begin) taps.first.push_back(axis.from + std::min(static_cast<int>(centre), axis.length - 1));
  }
  taps.weights.assign(taps.first.size(), 1 << Taps::kFractionBits);
  return taps;
}

// For the scaled pixels that fall on a canvas of this length.
Taps taps_of(const AxisPlacement& axis, int canvas, ResizeFilter filter) {
  const int begin = std::max(0, -axis.to);
  const int end = std::min(axis.scaled, canvas - axis.to);
  if (filter == ResizeFilter::nearest || axis.scaled == axis.length) return nearest_taps(axis, begin, end);

  const Kernel kernel = kernel_of(filter);
  const double step = static_cast<double>(axis.length) / axis.scaled;
  const double widening = std::max(step, 1.0);
  const double reach = kernel.reach * widening;
  Taps taps{.width = std::min(axis.length, static_cast<int>(2 * reach + 1e-6) + 1)};
  std::vector<double> weights(taps.width);
  for (int i = begin; i < end; ++i) {
    const double centre = (i + 0.5) * step;
    const int low = std::max(0, static_cast<int>(std::floor(centre - reach + 0.5)));
    const int high = static_cast<int>(std::floor(centre + reach + 0.5));
    const int first = std::min(low, axis.length - taps.width);
    for (int at = first; at < first + taps.width; ++at) {
      weights[at - first] = at >= low && at < high ? kernel.weight((at - centre + 0.5) * (1 / widening)) : 0;
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    taps.first.push_back(axis.from + first);
    for (const double weight : weights) {
      taps.weights.push_back(total == 0 ? 0 : std::lround(weight / total * (1 << Taps::kFractionBits)));
    }
  }
  return taps;
}

}  // namespace

Region region_drawn(const Placement& placement, Size canvas, ResizeFilter filter) {
  const auto along = [&](const AxisPlacement& axis, int length) {
    const double reach = kernel_of(filter).reach * std::max(1.0, static_cast<double>(axis.length) / axis.scaled) + 2;
    return std::pair(static_cast<int>(std::max<double>(axis.from, axis.origin_of(0) - reach)),
                     static_cast<int>(std::min<double>(axis.from + axis.length, axis.origin_of(length) + reach)));
  };
  const auto [left, right] = along(placement.x, canvas.width);
  const auto [top, bottom] = along(placement.y, canvas.height);
  return {left, top, right, bottom};
}

void draw_scaled(const Image& image, const Placement& placement, ResizeFilter filter, Image& canvas) {
  const Taps across = taps_of(placement.x, canvas.size().width, filter);
  const Taps down = taps_of(placement.y, canvas.size().height, filter);
  const int top = down.first.front();
  Image narrowed({static_cast<int>(across.first.size()) + 1, down.first.back() + down.width - top});
  const std::size_t stride = narrowed.size().width * std::size_t{3};
  convolve_across(across, narrowed.size().height, image.at(0, top), image.size().width * std::size_t{3},
                  narrowed.at(0, 0), stride);

  const std::size_t row_bytes = across.first.size() * 3;
  for (int y = 0; y < std::ssize(down.first); ++y) {
    convolve_down(&down.weights[y * down.width], down.width, narrowed.at(0, down.first[y] - top), stride, row_bytes,
                  canvas.at(std::max(0, placement.x.to), std::max(0, placement.y.to) + y));
  }
}

}  // namespace nndyno
