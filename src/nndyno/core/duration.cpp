#include "nndyno/core/duration.h"

#include <array>
#include <cmath>
#include <cstdio>

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"

namespace nndyno {
namespace {

struct Unit {
  std::string_view name;
  double nanoseconds;
};

}  // namespace

Duration parse_duration(std::string_view text) {
  constexpr std::array<Unit, 8> kUnits{
      {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"m", 60e9}, {"h", 3600e9}}};
  constexpr double kYear = 365 * 24 * 3600e9;
  const std::string lower = lowercase(trim(text));
  if (lower == "0") return {};
  for (const Unit& unit : kUnits) {
    if (!lower.ends_with(unit.name)) continue;
    const auto count = parse_number(trim(std::string_view(lower).substr(0, lower.size() - unit.name.size())));
    if (!count || *count < 0) continue;
    if (*count * unit.nanoseconds > kYear) throw bad_input("'" + std::string(text) + "' is longer than a year");
    return Duration(std::llround(*count * unit.nanoseconds));
  }
  throw bad_input("'" + std::string(text) + "' is not a duration; write it with a unit, like 30ms, 2s or 10m");
}

std::string duration_text(double nanoseconds) {
  const Unit unit = nanoseconds < 1e3     ? Unit{"ns", 1}
                    : nanoseconds < 1e6   ? Unit{"µs", 1e3}
                    : nanoseconds < 1e9   ? Unit{"ms", 1e6}
                    : nanoseconds < 180e9 ? Unit{"s", 1e9}
                                          : Unit{"min", 60e9};
  const double count = nanoseconds / unit.nanoseconds;
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), count < 999.5 ? "%.3g " : "%.0f ", count);
  return digits.data() + std::string(unit.name);
}

}  // namespace nndyno
