#include "nndyno/metrics/box_ap.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "nndyno/core/containers.h"
#include "nndyno/core/tensor.h"
#include "nndyno/os/parallel.h"

namespace nndyno {
namespace {

constexpr int kThresholds = 10;
constexpr int kRecallSteps = 101;
constexpr int kMostDetections = 100;  // of one category in one image
constexpr int kSizes = 4;             // all, small, medium, large
constexpr std::array<Range, kSizes> kAreas{{{0, 1e10}, {0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, 1e10}}};
constexpr std::uint64_t kEachSize = 1 | 1 << kThresholds | 1 << 2 * kThresholds | 1 << 3 * kThresholds;
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// To the last bit as numpy.linspace gives them, since an overlap can equal one.
constexpr auto kOverlaps = [] {
  std::array<double, kThresholds> overlaps{};
  for (int i = 0; i < kThresholds; ++i) overlaps[i] = i * ((0.95 - 0.5) / 9) + 0.5;
  overlaps.back() = 0.95;
  return overlaps;
}();

bool fits(double area, int size) { return area >= kAreas[size].low && area <= kAreas[size].high; }

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// Scores one category. Its detections come best first over all images. That is also the order in which each image
// matches its own, so one pass both matches and counts.
class CategoryScorer {
 public:
  CategoryScorer(std::span<const Annotation* const> annotations, std::size_t images) : images_(images) {
    for (const Annotation* annotation : annotations) objects_.push_back({*annotation});
    std::ranges::stable_sort(objects_, {}, &Annotation::image);
    for (std::int32_t i = 0; i < std::ssize(objects_); ++i) {
      ImageState& image = images_[objects_[i].image];
      if (image.count++ == 0) image.first = i;
      for (int size = 0; size < kSizes; ++size) wanted_[size] += objects_[i].counts(size) ? 1 : 0;
    }
  }

  void add(const Detection& detection) {
    ImageState& image = images_[detection.image];
    const int rank = image.seen++;
    if (rank >= kMostDetections) return;
    near_.clear();
    std::uint64_t open = 0;  // the sizes and thresholds at which it has an object to take
    for (Object& object : std::span(objects_).subspan(image.first, image.count)) {
      const double share = overlap(detection.box, object.box, object.crowd);
      if (!(share >= kOverlaps.front())) continue;
      near_.push_back({&object, share});
      const auto reached = std::ranges::count_if(kOverlaps, [&](double least) { return share >= least; });
      open |= ((std::uint64_t{1} << reached) - 1) * kEachSize & (object.crowd ? ~std::uint64_t{0} : ~object.taken);
    }
    for (int size = 0; size < kSizes; ++size) {
      const int wrong_unless_matched = fits(detection.box.area(), size) ? 1 : 0;
      in_range_[size] += wrong_unless_matched;
      for (auto left = open >> size * kThresholds & ((1U << kThresholds) - 1); left != 0; left &= left - 1) {
        const int threshold = std::countr_zero(left);
        const Object* object = match(size, threshold);
        Tally& tally = tallies_[size][threshold];
        tally.matched_in_range += wrong_unless_matched;
        if (object->counts(size)) count_hit(tally, size, rank);
      }
    }
  }

  BoxScores finish() {
    BoxScores scores{.objects = wanted_[0]};
    scores.figures.fill(kNaN);
    for (int size = 0; size < kSizes; ++size) {
      if (wanted_[size] == 0) continue;
      const auto recall = [&](double hits) { return hits / kThresholds / static_cast<double>(wanted_[size]); };
      std::array<double, kThresholds> precisions{};
      double hits = 0;
      for (int threshold = 0; threshold < kThresholds; ++threshold) {
        const std::vector<double> curve = curve_of(tallies_[size][threshold].precisions, wanted_[size]);
        precisions[threshold] = mean(curve);
        hits += static_cast<double>(tallies_[size][threshold].precisions.size());
        if (size == 0 && threshold % 5 == 0) (threshold == 0 ? scores.precision_50 : scores.precision_75) = curve;
      }
      scores.figures[size == 0 ? 0 : 2 + size] = mean(precisions);
      scores.figures[8 + size] = recall(hits);
      if (size > 0) continue;
      scores.figures[1] = precisions[0];
      scores.figures[2] = precisions[5];
      scores.figures[6] = recall(hits_in_first_);
      scores.figures[7] = recall(hits_in_first_ten_);
    }
    return scores;
  }

 private:
  struct Object : Annotation {
    std::uint64_t taken = 0;  // a bit for each size and threshold

    bool counts(int size) const { return !crowd && fits(area, size); }
  };
  struct ImageState {
    std::int32_t first = 0;
    std::int32_t count = 0;
    std::int32_t seen = 0;
  };
  struct Tally {
    std::int64_t matched_in_range = 0;
    std::vector<double> precisions;  // at each hit; in between, precision only falls
  };

  // The free object that overlaps most, the last of equals. One that counts goes before any that does not.
  const Object* match(int size, int threshold) {
    const std::uint64_t bit = std::uint64_t{1} << (size * kThresholds + threshold);
    Object* best = nullptr;
    std::pair<bool, double> best_merit{false, 0};
    for (const auto& [object, share] : near_) {
      if (share < kOverlaps[threshold] || (!object->crowd && (object->taken & bit) != 0)) continue;
      if (const std::pair merit{object->counts(size), share}; merit >= best_merit) {
        best = object;
        best_merit = merit;
      }
    }
    if (best != nullptr) best->taken |= bit;
    return best;
  }

  void count_hit(Tally& tally, int size, int rank) {
    const auto hits = static_cast<double>(tally.precisions.size() + 1);
    tally.precisions.push_back(hits / (hits + static_cast<double>(in_range_[size] - tally.matched_in_range)));
    hits_in_first_ += size == 0 && rank < 1 ? 1 : 0;
    hits_in_first_ten_ += size == 0 && rank < 10 ? 1 : 0;
  }

  // For each step of recall, the best precision at that recall or beyond.
  static std::vector<double> curve_of(const std::vector<double>& precisions, std::int64_t wanted) {
    std::vector<double> curve(kRecallSteps);
    std::size_t hits = precisions.size();
    double best = 0;
    for (int step = kRecallSteps - 1; step >= 0; --step) {
      for (; hits > 0 && static_cast<double>(hits) / static_cast<double>(wanted) >= step * 0.01; --hits) {
        best = std::max(best, precisions[hits - 1]);
      }
      curve[step] = best;
    }
    return curve;
  }

  std::vector<Object> objects_;
  std::vector<ImageState> images_;
  std::vector<std::pair<Object*, double>> near_;
  std::array<std::int64_t, kSizes> wanted_{};
  std::array<std::int64_t, kSizes> in_range_{};
  std::array<std::array<Tally, kThresholds>, kSizes> tallies_{};
  double hits_in_first_ = 0;
  double hits_in_first_ten_ = 0;
};

template <class Item>
std::vector<std::vector<const Item*>> by_category(std::span<const Item> items, const BoxTruth& truth,
                                                  const std::vector<bool>& counted) {
  std::unordered_map<std::int64_t, std::size_t> places;
  for (std::size_t i = 0; i < truth.categories.size(); ++i) places[truth.categories[i].id] = i;
  std::vector<std::vector<const Item*>> groups(truth.categories.size());
  for (const Item& item : items) {
    const auto place = places.find(item.category);
    if (place != places.end() && (counted.empty() || counted[item.image])) groups[place->second].push_back(&item);
  }
  return groups;
}

// Equal scores go by image, and then as they were given.
// Comparisons would take most of the time, so a radix sort on the scores as floats leaves only the ties to them.
std::vector<Detection> best_first(std::span<const Detection* const> detections) {
  using Key = std::pair<std::uint32_t, std::uint32_t>;  // its rank, and its place
  std::vector<Key> keys(detections.size());
  for (std::uint32_t i = 0; i < keys.size(); ++i) {
    const auto bits =
        std::bit_cast<std::uint32_t>(static_cast<float>(std::clamp(detections[i]->score, -1e38, 1e38)) + 0.0F);
    keys[i] = {bits >> 31 != 0 ? bits : bits ^ 0x7FFFFFFF, i};
  }
  std::vector<Key> next(keys.size());
  for (int shift = 0; shift < 32; shift += 8) {
    std::array<std::uint32_t, 257> starts{};
    for (const Key& key : keys) ++starts[(key.first >> shift & 255) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const Key& key : keys) next[starts[key.first >> shift & 255]++] = key;
    keys.swap(next);
  }
  const auto exact = [&](const Key& key) {
    return std::tuple(-detections[key.second]->score, detections[key.second]->image, key.second);
  };
  for (auto first = keys.begin(); first != keys.end();) {
    const auto last = std::find_if(first, keys.end(), [&](const Key& key) { return key.first != first->first; });
    std::ranges::sort(std::exchange(first, last), last, {}, exact);
  }
  return mapped(keys, [&](const Key& key) { return *detections[key.second]; });
}

BoxScores average(const std::vector<BoxScores>& categories) {
  BoxScores overall;
  for (std::size_t figure = 0; figure < kBoxFigures.size(); ++figure) {
    std::vector<double> values;
    for (const BoxScores& category : categories) {
      if (!std::isnan(category.figures[figure])) values.push_back(category.figures[figure]);
    }
    overall.figures[figure] = values.empty() ? kNaN : mean(values);
  }
  const auto present = std::ranges::count_if(categories, [](const BoxScores& each) { return each.objects > 0; });
  for (const BoxScores& category : categories) {
    overall.objects += category.objects;
    for (const auto curve : {&BoxScores::precision_50, &BoxScores::precision_75}) {
      if (category.objects > 0) (overall.*curve).resize(kRecallSteps);
      for (std::size_t step = 0; step < (category.*curve).size(); ++step) {
        (overall.*curve)[step] += (category.*curve)[step] / static_cast<double>(present);
      }
    }
  }
  return overall;
}

}  // namespace

BoxEvaluation score_boxes(const BoxTruth& truth, std::span<const Detection> detections,
                          const std::vector<bool>& counted) {
  const auto objects = by_category(std::span(truth.annotations), truth, counted);
  const auto found = by_category(detections, truth, counted);
  std::vector<BoxScores> categories(truth.categories.size());
  parallel_for(categories.size(), [&](std::size_t i) {
    CategoryScorer scorer(objects[i], truth.images.size());
    for (const Detection& detection : best_first(found[i])) scorer.add(detection);
    categories[i] = scorer.finish();
  });
  return {average(categories), std::move(categories)};
}

}  // namespace nndyno
