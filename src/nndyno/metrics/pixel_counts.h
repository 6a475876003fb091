// Intersection over union, and pixel accuracy.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace nndyno {

struct ClassPixels {
  std::int32_t label = 0;
  std::int64_t in_truth = 0;
  std::int64_t in_answer = 0;
  std::int64_t in_both = 0;

  double iou() const { return static_cast<double>(in_both) / static_cast<double>(in_truth + in_answer - in_both); }
};

// For each class that the truth or the answers have, of one image or of many.
class PixelCounts {
 public:
  void add(const ClassPixels& more);
  void add(const PixelCounts& more);

  std::span<const ClassPixels> classes() const { return classes_; }

  // Both are NaN if no pixel counts.
  double mean_iou() const;
  double accuracy() const;

 private:
  std::vector<ClassPixels> classes_;  // in the order of their labels
};

}  // namespace nndyno
