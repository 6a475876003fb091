#include "nndyno/tasks/segment/class_map.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "nndyno/core/wording.h"

namespace nndyno {
namespace {

constexpr int kMostMapClasses = 65'536;

struct MapLayout {
  std::int64_t channels = 1;
  std::int64_t height = 0;
  std::int64_t width = 0;
  bool channels_first = false;
};

// The map has the input's proportions, which tells its layout.
MapLayout layout_of(const Shape& shape, const ImageFrame& frame) {
  const auto dims = std::span(shape).last(3);
  const MapLayout first{dims[0], dims[1], dims[2], true};
  const MapLayout last{dims[2], dims[0], dims[1], false};
  if (shape.size() == 3 && dims[0] == 1) return first;
  const auto [width, height] = frame.input;
  const auto misfit = [&](const MapLayout& map) { return std::abs(map.height * width - map.width * height); };
  if (std::min(misfit(first), misfit(last)) > std::max(width, height)) return dims[0] <= dims[2] ? first : last;
  if (misfit(first) == misfit(last)) return frame.channels_first ? first : last;
  return misfit(first) < misfit(last) ? first : last;
}

// Where the centre of an image's pixel lies in the map, along one axis.
struct MapPlace {
  bool seen = false;  // by the model
  std::int64_t nearest = 0;
  std::int64_t before = 0;
  std::int64_t after = 0;
  double weight = 0;  // of `after`
};

std::vector<MapPlace> places_along(const AxisPlacement& axis, int image, int input, std::int64_t map) {
  std::vector<MapPlace> places(image);
  for (int i = std::max(0, axis.from); i < std::min(image, axis.from + axis.length); ++i) {
    // One division of whole numbers, so that a centre on the edge between two pixels is exactly there.
    const double scaled = (2.0 * (i - axis.from) + 1) * axis.scaled + 2.0 * axis.to * axis.length;
    const double at = scaled * static_cast<double>(map) / (2.0 * axis.length * input);
    if (at < 0 || at >= static_cast<double>(map)) continue;
    const double between = std::clamp(at - 0.5, 0.0, static_cast<double>(map - 1));
    const auto before = static_cast<std::int64_t>(between);
    places[i] = {true, static_cast<std::int64_t>(at), before, std::min(before + 1, map - 1),
                 between - std::floor(between)};
  }
  return places;
}

double blend(double a, double b, double weight) { return weight == 0 ? a : a * (1 - weight) + b * weight; }

class MapReader {
 public:
  MapReader(const Tensor& output, const ImageFrame& frame)
      : map_(layout_of(output.info.shape, frame)),
        values_(real_values(output)),
        size_(frame.original),
        columns_(places_along(frame.placement.x, size_.width, frame.input.width, map_.width)),
        rows_(places_along(frame.placement.y, size_.height, frame.input.height, map_.height)) {}

  ClassMap read() const {
    if (map_.channels > 1) {
      return {blended([&](const auto& score) { return best_class(score); }),
              map_.channels_first ? "scores, classes first" : "scores, classes last", static_cast<int>(map_.channels)};
    }
    const auto all = [&](auto holds) {
      return std::ranges::all_of(values_, [&](double x) { return std::isnan(x) || holds(x); });
    };
    if (all([](double x) { return x == std::floor(x) && x >= -1 && x < kMostMapClasses; }))
      return {nearest(), "class indices"};
    const bool shares = all([](double x) { return x >= -0.01 && x <= 1.01; });
    const double threshold = shares ? 0.5 : 0;
    return {blended([&](const auto& score) {
              return std::isnan(score(0)) ? Mask::kNoClass : score(0) > threshold ? 1 : 0;
            }),
            shares ? "foreground probabilities" : "foreground logits", 2};
  }

 private:
  Mask nearest() const {
    Mask mask(size_);
    for (const MapPlace& row : rows_) {
      for (const MapPlace& column : columns_) {
        const double value = values_[row.nearest * map_.width + column.nearest];
        mask.add(row.seen && column.seen && !std::isnan(value) ? static_cast<std::int32_t>(value) : Mask::kNoClass);
      }
    }
    return mask;
  }

  // Scores are interpolated before a class is chosen, as the models' own code does.
  template <class Choose>
  Mask blended(const Choose& choose) const {
    const std::int64_t channels = map_.channels;
    const std::int64_t pixel_step = map_.channels_first ? 1 : channels;
    const std::int64_t channel_step = map_.channels_first ? map_.height * map_.width : 1;
    Mask mask(size_);
    std::vector<double> line(map_.width * channels);
    for (const MapPlace& row : rows_) {
      for (std::int64_t x = 0; x < map_.width; ++x) {
        const double* above = &values_[(row.before * map_.width + x) * pixel_step];
        const double* below = &values_[(row.after * map_.width + x) * pixel_step];
        for (std::int64_t c = 0; c < channels; ++c) {
          line[x * channels + c] = blend(above[c * channel_step], below[c * channel_step], row.weight);
        }
      }
      for (const MapPlace& column : columns_) {
        const auto score = [&](std::int64_t c) {
          return blend(line[column.before * channels + c], line[column.after * channels + c], column.weight);
        };
        mask.add(row.seen && column.seen ? choose(score) : Mask::kNoClass);
      }
    }
    return mask;
  }

  // Of equal scores the lower class wins, and NaN never does.
  template <class Score>
  std::int32_t best_class(const Score& score) const {
    std::int32_t best = Mask::kNoClass;
    double highest = -std::numeric_limits<double>::infinity();
    for (std::int32_t c = 0; c < map_.channels; ++c) {
      if (const double value = score(c); value > highest) std::tie(best, highest) = std::pair(c, value);
    }
    return best;
  }

  MapLayout map_;
  std::vector<double> values_;
  Size size_;
  std::vector<MapPlace> columns_;
  std::vector<MapPlace> rows_;
};

// A classifier's 1x1000x1x1 is none.
bool is_map(const TensorInfo& output) {
  const Shape& shape = output.shape;
  const bool one = shape.size() == 3 || (shape.size() == 4 && shape[0] == 1);
  const bool numbers = is_float(output.dtype) || is_integer(output.dtype) || output.dtype == DType::bool_;
  return one && numbers && element_count(shape) > 0 && std::ranges::count(std::span(shape).last(3), 1) < 2;
}

}  // namespace

std::size_t map_output(const std::vector<Tensor>& outputs) {
  const auto found = std::ranges::find_if(outputs, is_map, &Tensor::info);
  if (found != outputs.end()) return found - outputs.begin();
  std::vector<std::string> types;
  types.reserve(outputs.size());
  for (const Tensor& output : outputs) types.push_back(output.info.name + " " + type_text(output.info));
  throw bad_input(
      fmt::format("the outputs ({}) are not those of a segmenter, which gives class indices 1xHxW, or "
                  "scores 1xCxHxW or 1xHxWxC",
                  some_of(types)));
}

ClassMap class_map_of(const Tensor& output, const ImageFrame& frame) { return MapReader(output, frame).read(); }

}  // namespace nndyno
