#include "nndyno/samples/audio/cutter.h"

#include <algorithm>

namespace nndyno {
namespace {

// The middle of the quietest stretch of that length. Of several, the last.
std::int64_t quietest_moment(std::span<const float> wave, std::int64_t length) {
  double energy = 0;
  double least = std::numeric_limits<double>::infinity();
  std::int64_t end = std::ssize(wave);
  for (std::int64_t i = 0; i < std::ssize(wave); ++i) {
    energy += wave[i] * wave[i] - (i >= length ? wave[i - length] * wave[i - length] : 0.0);
    if (i + 1 >= length && energy <= least) std::tie(least, end) = std::pair(energy, i + 1);
  }
  return end - length / 2;
}

}  // namespace

Cutter::Cutter(AudioReader reader, std::int64_t window, std::optional<std::int64_t> hop)
    : reader_(std::move(reader)), window_(window), hop_(hop), held_(hop ? window : 0) {}

std::optional<Audio> Cutter::next_chunk(std::int64_t hop) {
  const std::vector<float> fresh = reader_.read(hop);
  if (fresh.empty()) return std::nullopt;
  held_.erase(held_.begin(), held_.begin() + hop);
  held_.insert(held_.end(), fresh.begin(), fresh.end());
  held_.resize(window_);
  return Audio{held_, reader_.rate()};
}

std::optional<Audio> Cutter::next_window() {
  const std::vector<float> fresh = reader_.read(window_ + 1 - std::ssize(held_));
  held_.insert(held_.end(), fresh.begin(), fresh.end());
  if (held_.empty()) return std::nullopt;
  std::int64_t length = std::ssize(held_);
  if (length > window_) {
    const std::int64_t searched = window_ / 6;
    length = window_ - searched +
             quietest_moment(std::span(held_).first(window_).last(searched), std::min(reader_.rate() / 10, searched));
  }
  Audio piece{{held_.begin(), held_.begin() + length}, reader_.rate()};
  held_.erase(held_.begin(), held_.begin() + length);
  return piece;
}

}  // namespace nndyno
