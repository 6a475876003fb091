#include "nndyno/agreement/distance.h"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "nndyno/agreement/tensor_error.h"
#include "nndyno/core/blocks.h"

namespace nndyno::agreement {
namespace {

// Over some elements. The first three are sums of squares.
struct Sums {
  double expected = 0;
  double actual = 0;
  double error = 0;
  double product = 0;
  double peak = 0;  // of the expected values
  std::int64_t differing = 0;

  void add(const Sums& more) {
    expected += more.expected;
    actual += more.actual;
    error += more.error;
    product += more.product;
    peak = std::max(peak, more.peak);
    differing += more.differing;
  }

  // Expected values whose squares sum to less than `least` count as that large.
  Distance distance(double least = 0) const {
    if (error == 0) return {};
    if (expected < least) return {std::max(1 - error / least / 2, 0.0), std::sqrt(error / least), {}, differing};
    if (expected == 0 || actual == 0) return {0, 1, {}, differing};
    const double cosine = std::clamp(product / std::sqrt(expected) / std::sqrt(actual), -1.0, 1.0);
    return {cosine, std::sqrt(error / expected), {}, differing};
  }
};

// The sums of some neighbouring columns, laid out for vectors.
class Columns {
 public:
  explicit Columns(std::size_t count) : count_(count), sums_(kSums * count) {}

  // Adds one row's part, and returns its own sums.
  Sums add(const double* theirs, const double* ours) {
    double expected = 0, actual = 0, error = 0, product = 0, peak = 0, differing = 0;
    double* const sums = sums_.data();
    const std::size_t n = count_;
#pragma omp simd reduction(+ : expected, actual, error, product, differing) reduction(max : peak)
    for (std::size_t i = 0; i < n; ++i) {
      const double a = theirs[i];
      const double b = ours[i];
      const double size = std::fabs(a);
      const double differs = a != b ? 1.0 : 0.0;
      expected += a * a, sums[i] += a * a;
      actual += b * b, sums[n + i] += b * b;
      error += (b - a) * (b - a), sums[2 * n + i] += (b - a) * (b - a);
      product += a * b, sums[3 * n + i] += a * b;
      peak = size > peak ? size : peak, sums[4 * n + i] = size > sums[4 * n + i] ? size : sums[4 * n + i];
      differing += differs, sums[5 * n + i] += differs;
    }
    return {expected, actual, error, product, peak, static_cast<std::int64_t>(differing)};
  }

  Sums operator[](std::size_t column) const {
    const auto sum = [&](std::size_t kind) { return sums_[kind * count_ + column]; };
    return {sum(0), sum(1), sum(2), sum(3), sum(4), static_cast<std::int64_t>(sum(5))};
  }

 private:
  static constexpr std::size_t kSums = 6;
  std::size_t count_;
  std::vector<double> sums_;
};

// The slices of a tensor along one axis.
struct Axis {
  std::size_t number = 0;
  std::size_t slice_size = 0;
  std::vector<Sums> slices;
};

class Slices {
 public:
  Slices(const Tensor& actual, const Tensor& expected) {
    const std::size_t count = number_count(expected.info);
    if (count == 0) return;
    Shape shape = expected.info.shape;
    if (is_complex(expected.info.dtype)) shape = {static_cast<std::int64_t>(count)};
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const auto length = static_cast<std::size_t>(shape[i]);
      if (length > 1 && (length < count || length <= kLongestVector))
        axes_.push_back({i, count / length, std::vector<Sums>(length)});
    }
    add_up(actual, expected, count);
  }

  Distance whole() const { return unmatched_ || !std::isfinite(all_.error) ? Distance{NAN, NAN} : all_.distance(); }

  Distance worst_part() const {
    Distance worst;
    if (all_.error == 0 || !std::isfinite(all_.error)) return worst;
    for (const Axis& axis : axes_) {
      weigh_scales(axis, worst);
      weigh_errors(axis, worst);
    }
    return worst;
  }

 private:
  static constexpr std::size_t kLongestVector = 4096;  // a longer one, such as a waveform, has no fields
  static constexpr double kErrorGap = 5 * 5;
  static constexpr double kCertain = 1;  // a few faint scores are held against one that is certain
  using Places = std::span<const std::uint32_t>;

  // All of a row lies in one slice of each axis but the last. Wide rows go in strips, whose sums stay in the cache.
  void add_up(const Tensor& actual, const Tensor& expected, std::size_t count) {
    const std::size_t width = axes_.empty() ? count : axes_.back().slices.size();
    const std::size_t rows = count / width;
    const std::size_t rows_in_block = std::max<std::size_t>(kNumbersInBlock / width, 1);
    std::array<double, kNumbersInBlock> a;
    std::array<double, kNumbersInBlock> b;
    for (std::size_t left = 0; left < width; left += kNumbersInBlock) {
      const std::size_t strip = std::min(kNumbersInBlock, width - left);
      Columns columns(strip);
      for (std::size_t top = 0; top < rows; top += rows_in_block) {
        const std::size_t height = std::min(rows_in_block, rows - top);
        const auto theirs = std::span(a).first(height * strip);
        const auto ours = std::span(b).first(height * strip);
        read_real_values(expected.info, expected.data, top * width + left, theirs);
        read_real_values(actual.info, actual.data, top * width + left, ours);
        zero_non_finite(theirs, ours, [&](double one, double other) { unmatched_ |= one != other; });
        for (std::size_t row = 0; row < height; ++row)
          add_row(top + row, columns.add(&a[row * strip], &b[row * strip]));
      }
      for (std::size_t i = 0; i < strip && !axes_.empty(); ++i) axes_.back().slices[left + i] = columns[i];
    }
  }

  void add_row(std::size_t number, Sums row) {
    all_.add(row);
    for (std::size_t i = axes_.size(); i-- > 1;) {
      std::vector<Sums>& slices = axes_[i - 1].slices;
      slices[number % slices.size()].add(row);
      number /= slices.size();
    }
  }

  // A gap of four or more leaves a power of two with no slice, which is far quicker to find than the slices' order.
  static bool may_have_gap(const Axis& axis, double Sums::* measure) {
    std::bitset<2048> powers;
    std::size_t least = powers.size();
    std::size_t most = 0;
    for (const Sums& slice : axis.slices) {
      const std::size_t power = std::bit_cast<std::uint64_t>(slice.*measure) >> 52 & 2047;
      powers[power] = true;
      least = std::min(least, power);
      most = std::max(most, power);
    }
    return powers.count() <= most - least;
  }

  // Sorts the slices by `measure`, largest first, and cuts them wherever it falls by the factor `gap`. Calls
  // visit(places, their sums) for each group, unless there is only one.
  template <class Visit>
  static void for_each_group(const Axis& axis, double Sums::* measure, double gap, Visit visit) {
    const auto of = [&](std::uint32_t place) { return axis.slices[place].*measure; };
    if (!may_have_gap(axis, measure)) return;
    std::vector<std::uint32_t> order(axis.slices.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), of);
    Sums sums;
    for (std::size_t first = 0, next = 1; next <= order.size(); ++next) {
      sums.add(axis.slices[order[next - 1]]);
      if (next < order.size() && of(order[next - 1]) <= gap * of(order[next])) continue;
      if (next - first < order.size()) visit(Places(order).subspan(first, next - first), sums);
      first = next;
      sums = {};
    }
  }

  static void weigh(const Axis& axis, Places places, Distance distance, Distance& worst) {
    distance.part = "index " + std::to_string(std::ranges::min(places)) +
                    (places.size() > 1 ? " and " + std::to_string(places.size() - 1) + " more" : "") + " of axis " +
                    std::to_string(axis.number);
    worst.take_worse(distance);
  }

  static bool throughout(const Axis& axis, Places places, const Sums& sums) {
    return 2 * static_cast<std::size_t>(sums.differing) > places.size() * axis.slice_size;
  }

  // Such as scores beside boxes in pixels.
  void weigh_scales(const Axis& axis, Distance& worst) const {
    constexpr double kGap = 8;
    constexpr std::size_t kTelling = 8;  // fewer elements may all be small by chance, and so need a wider gap
    constexpr double kWideGap = 16;
    constexpr double kNearZero = 0.1;
    const bool telling = axis.slice_size >= kTelling;
    double noise = 0;         // the largest error of a slice on a larger scale
    double above = HUGE_VAL;  // the least peak of those
    for_each_group(axis, &Sums::peak, telling ? kGap : kWideGap, [&](Places places, const Sums& sums) {
      // What is near zero, as an idle channel or an absent class is, drowns in any rounding. It counts only if it is
      // off throughout, and by more than the larger values are.
      const auto slices = static_cast<double>(places.size());
      const bool harmed = sums.error / slices > kErrorGap * noise && throughout(axis, places, sums);
      const bool counts = sums.peak >= kNearZero ? telling || above >= kWideGap : telling && harmed && sums.peak > 1e-6;
      const bool is_the_whole = sums.expected > 0.9 * all_.expected;
      if (counts && !is_the_whole) weigh(axis, places, sums.distance(sums.peak >= kNearZero ? kCertain : 0), worst);
      for (const std::uint32_t place : places) noise = std::max(noise, axis.slices[place].error);
      above = axis.slices[places.back()].peak;
    });
  }

  // Such as one wrong row. Rounding has a long tail too, and a step that flips may move a few values far. So the slices
  // with the largest errors count only if they are ruined, or are off throughout while the others hardly are.
  void weigh_errors(const Axis& axis, Distance& worst) const {
    constexpr double kRuined = 0.5;
    constexpr double kWideGap = 100 * 100;
    if (axis.slice_size == 1) return;
    // A slice near zero is held against an average one, if that is less than a certain score.
    const double least = std::min(all_.expected / static_cast<double>(axis.slices.size()), kCertain);
    bool first = true;
    for_each_group(axis, &Sums::error, kErrorGap, [&](Places places, const Sums& sums) {
      if (!std::exchange(first, false) || 2 * places.size() > axis.slices.size()) return;
      const auto slices = static_cast<double>(places.size());
      const double others = (all_.error - sums.error) / (static_cast<double>(axis.slices.size()) - slices);
      const Distance distance = sums.distance(least * slices);
      const bool ruined = distance.relative >= kRuined && sums.distance().cosine < kRuined;
      if (ruined || (throughout(axis, places, sums) && sums.error / slices > kWideGap * others))
        weigh(axis, places, distance, worst);
    });
  }

  std::vector<Axis> axes_;
  Sums all_;
  bool unmatched_ = false;
};

// A vector's own == goes byte by byte.
bool same_bytes(const Bytes& a, const Bytes& b) {
  return &a == &b || (a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0));
}

bool is_picture(const TensorInfo& info) {
  const Shape& shape = info.shape;
  return info.dtype == DType::uint8 && shape.size() == 4 && (shape[1] == 3 || shape[3] == 3);
}

}  // namespace

void Distance::take_worse(const Distance& other) {
  const double lower = std::min(cosine, other.cosine);
  if (other.relative > relative) *this = other;
  cosine = lower;
}

bool holds_amounts(const TensorInfo& output) {
  return is_float(output.dtype) || is_complex(output.dtype) || output.quantization || is_picture(output);
}

Distance distance_between(const Tensor& actual, const Tensor& expected) {
  if (holds_amounts(expected.info)) {
    const bool plain =
        actual.info.dtype == expected.info.dtype && !actual.info.quantization && !expected.info.quantization;
    if (plain && same_bytes(actual.data, expected.data) && !has_non_finite(expected)) return {};
    const Slices slices(actual, expected);
    Distance distance = slices.whole();
    if (!std::isnan(distance.relative)) distance.take_worse(slices.worst_part());
    return distance;
  }
  Tensor alike = actual;
  alike.info.shape = expected.info.shape;
  const TensorError error = tensor_error(alike, expected);
  const double share = error.mismatch ? 1
                                      : static_cast<double>(error.outside) /
                                            static_cast<double>(std::max<std::int64_t>(error.elements, 1));
  return {1 - share, share, {}, error.outside};
}

Distance worst_part(const Tensor& actual, const Tensor& expected) {
  return holds_amounts(expected.info) ? Slices(actual, expected).worst_part() : Distance();
}

}  // namespace nndyno::agreement
