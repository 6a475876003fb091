#include "nndyno/report/views/ratio.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/report/views/parts.h"

namespace nndyno {
namespace {

// Near 1, the news is in the last digit.
std::string factor_text(double factor) {
  return std::abs(factor - 1) < 0.1 ? fmt::format("{:.3f}", factor) : figure_text(factor);
}

std::string ends_text(const Ratio& ratio) { return factor_text(*ratio.low) + " to " + factor_text(*ratio.high); }

// The factor of 1 or more, and the word that goes with it.
std::pair<Ratio, std::string> as_speed(const Ratio& time) {
  return time.value <= 1 ? std::pair(time.inverse(), "as fast") : std::pair(time, "as slow");
}

}  // namespace

Ratio Ratio::of(double value, const std::optional<Bounds>& interval) {
  return interval ? Ratio{value, interval->low, interval->high} : Ratio{value};
}

Ratio Ratio::inverse() const { return low && high ? Ratio{1 / value, 1 / *high, 1 / *low} : Ratio{1 / value}; }

std::string times_text(const Ratio& ratio, const std::string& what) {
  return fmt::format(
      "{} times {} ({})", factor_text(ratio.value), what,
      ratio.low && ratio.high ? "95% interval " + ends_text(ratio) : "too few processes for an interval");
}

std::string speed_text(const Ratio& time, const std::string& other) {
  const auto [factor, words] = as_speed(time);
  return times_text(factor, words + " as " + other);
}

std::vector<std::string> times_cells(const Ratio& ratio) {
  return {factor_text(ratio.value) + "x", ratio.low && ratio.high ? ends_text(ratio) : "-"};
}

std::vector<std::string> speed_cells(const Ratio& time) {
  const auto [factor, words] = as_speed(time);
  std::vector<std::string> cells = times_cells(factor);
  cells.front() += " " + words;
  return cells;
}

}  // namespace nndyno
