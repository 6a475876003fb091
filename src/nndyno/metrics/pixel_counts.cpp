#include "nndyno/metrics/pixel_counts.h"

#include <algorithm>

namespace nndyno {

void PixelCounts::add(const ClassPixels& more) {
  auto at = std::ranges::lower_bound(classes_, more.label, {}, &ClassPixels::label);
  if (at == classes_.end() || at->label != more.label) at = classes_.insert(at, {more.label});
  at->in_truth += more.in_truth;
  at->in_answer += more.in_answer;
  at->in_both += more.in_both;
}

void PixelCounts::add(const PixelCounts& more) {
  for (const ClassPixels& each : more.classes_) add(each);
}

double PixelCounts::mean_iou() const {
  double sum = 0;
  for (const ClassPixels& each : classes_) sum += each.iou();
  return sum / static_cast<double>(classes_.size());
}

double PixelCounts::accuracy() const {
  double right = 0;
  double all = 0;
  for (const ClassPixels& each : classes_) {
    right += static_cast<double>(each.in_both);
    all += static_cast<double>(each.in_truth);
  }
  return right / all;
}

}  // namespace nndyno
