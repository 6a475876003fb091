// A class for each pixel of an image.
#pragma once

#include <algorithm>

#include "nndyno/core/records.h"
#include "nndyno/os/file.h"

namespace nndyno {

// Kept as runs along its rows, since neighbours are mostly of one class.
class Mask {
 public:
  static constexpr std::int32_t kNoClass = -1;

  struct Run {
    std::int32_t label = 0;
    std::int32_t length = 0;
  };

  explicit Mask(Size size) : size_(size) {}

  // Takes the pixels in order, top row first.
  void add(std::int32_t label) {
    if (runs_.empty() || runs_.back().label != label) runs_.push_back({label, 0});
    ++runs_.back().length;
  }

  Size size() const { return size_; }
  const std::vector<Run>& runs() const { return runs_; }

 private:
  Size size_;
  std::vector<Run> runs_;
};

// Calls visit(a's label, b's label, pixels) for each stretch in which neither changes. Both have one size.
template <class Visit>
void for_each_overlap(const Mask& a, const Mask& b, const Visit& visit) {
  auto other = b.runs().begin();
  std::int32_t used = 0;  // of that run
  for (auto [label, left] : a.runs()) {
    while (left > 0) {
      const std::int32_t pixels = std::min(left, other->length - used);
      visit(label, other->label, pixels);
      left -= pixels;
      used += pixels;
      if (used < other->length) continue;
      ++other;
      used = 0;
    }
  }
}

// A PNG's palette indices or grey values, of up to 16 bits. Throws for one in colours.
Mask read_mask(const Path& path);

}  // namespace nndyno
