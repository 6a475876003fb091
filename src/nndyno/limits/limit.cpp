#include "nndyno/limits/limit.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/nanoseconds.h"
#include "nndyno/core/wording.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

double amount_of(std::string_view text) {
  const auto number = parse_number(text);
  require(number >= 0, fmt::format("'{}' is not a number of 0 or more", text));
  return *number;
}

double bound_of(const Figure& figure, const std::string& text) {
  switch (figure.unit) {
    case Unit::nanoseconds:
      return in_nanoseconds(parse_duration(text));
    case Unit::bytes:
      return static_cast<double>(parse_bytes(text));
    case Unit::share:
      return share_of(text);
    default:
      return amount_of(text);
  }
}

// Not the end of an interval, nor a figure that `compare` works out from the processes.
bool can_be_limited(const Figure& figure) {
  if (figure.section == Section::none) return !figure.tracking;
  return figure.key != "accuracy" && std::ranges::none_of(figure_table(), [&](const Figure& other) {
           return other.interval && (other.interval->first == figure.key || other.interval->second == figure.key);
         });
}

std::vector<std::string> keys_where(const std::function<bool(const Figure&)>& wanted) {
  std::vector<std::string> keys;
  for (const Figure& figure : figure_table()) {
    if (can_be_limited(figure) && wanted(figure)) keys.push_back(figure.key);
  }
  return keys;
}

Limit share_limit(const char* flag, double share, const std::string& key, bool at_most) {
  return {&figure_named(key), at_most, share, false, flag, fmt::format("{} {:g}%", flag, 100 * share)};
}

}  // namespace

bool Limit::allows(double value) const {
  constexpr double kRounding = 1e-12;
  return at_most ? value <= bound + kRounding : value >= bound - kRounding;
}

double share_of(const std::string& text) {
  if (text.ends_with('%')) return amount_of(text.substr(0, text.size() - 1)) / 100;
  const double share = amount_of(text);
  require(share < 1, "'" + text + "' is unclear; write a percentage, like " + text + "%");
  return share;
}

std::int64_t parse_bytes(const std::string& text) {
  static const std::map<std::string, double> kUnits{{"b", 1},        {"kb", 1e3},     {"mb", 1e6},    {"gb", 1e9},
                                                    {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_number(text.substr(0, digits));
  const auto unit = kUnits.find(lowercase(trim(text.substr(digits))));
  const double bytes = number && unit != kUnits.end() ? *number * unit->second : 0;
  require(bytes >= 1 && bytes < 1e18, "'" + text + "' is not a size; write it like 200MB or 1.5GiB");
  return std::llround(bytes);
}

Limit parse_limit(const std::string& text) {
  const std::size_t sign = std::min(text.find("<="), text.find(">="));
  require(sign != std::string::npos,
          fmt::format("'{}' is no limit; write FIGURE<=BOUND or FIGURE>=BOUND in quotes, like 'top_5>=90%'", text));
  const std::string name(trim(text.substr(0, sign)));
  const std::string bound(trim(text.substr(sign + 2)));
  const std::vector<std::string> keys = keys_where([](const Figure&) { return true; });
  const auto key = std::ranges::find(keys, lowercase(name), [](const std::string& any) { return lowercase(any); });
  if (key == keys.end()) throw bad_input(unknown_name("figure", name, keys));
  const Figure& figure = figure_named(*key);
  return {.figure = &figure,
          .at_most = text[sign] == '<',
          .bound = bound_of(figure, bound),
          .flag = "--limit",
          .text = fmt::format("--limit '{}{}={}'", *key, text[sign], bound)};
}

Limits limits_of(const LimitFlags& flags) {
  const TaskKind& task = task_kind(flags.task);
  Limits limits;
  if (flags.max_error) limits.push_back(share_limit("--max-error", *flags.max_error, "relative_error", true));
  if (flags.max_drop) {
    Limit& limit = limits.emplace_back(
        share_limit("--max-drop", *flags.max_drop, task.drop_ratio.value_or(task.metrics.front()), true));
    limit.of_drop = !task.drop_ratio;
    if (task.drop_ratio) limit.bound += 1;
  }
  if (flags.min_accuracy) {
    Limit& limit = limits.emplace_back(
        share_limit("--min-accuracy", *flags.min_accuracy, task.accuracy.value_or(task.metrics.front()), false));
    if (limit.figure->better == Better::lower)
      std::tie(limit.at_most, limit.bound, limit.flag) = std::tuple(true, 1 - limit.bound, limit.text);
  }
  if (flags.max_latency) {
    const double most = in_nanoseconds(*flags.max_latency);
    limits.push_back({&figure_named("latency_ns"), true, most, false, "--max-latency",
                      fmt::format("--max-latency {:g}ms", most / 1e6)});
  }
  if (flags.max_memory_bytes) {
    const auto most = static_cast<double>(*flags.max_memory_bytes);
    limits.push_back({&figure_named("peak_bytes"), true, most, false, "--max-memory",
                      fmt::format("--max-memory {:g}MB", most / 1e6)});
  }
  std::ranges::transform(flags.bounds, std::back_inserter(limits), parse_limit);
  return limits;
}

bool any_on(Aspect aspect, const Limits& limits) {
  return std::ranges::any_of(limits, [&](const Limit& limit) { return limit.figure->aspect() == aspect; });
}

std::function<bool(const Result&)> memory_test_of(Limits limits) {
  std::erase_if(limits, [](const Limit& limit) {
    return limit.figure->aspect() != Aspect::memory || limit.figure->key == "kv_cache_bytes";
  });
  if (limits.empty()) return {};
  return [limits](const Result& result) {
    return std::ranges::any_of(limits, [&](const Limit& limit) {
      return limit.at_most && !limit.allows(limit.figure->of(result).value_or(0));
    });
  };
}

void check_measured(const Limits& limits, std::string_view command,
                    const std::function<bool(const Figure&)>& measures) {
  for (const Limit& limit : limits) {
    if (measures(*limit.figure)) continue;
    throw bad_input(fmt::format("{}: {} does not measure {}; it has {}", limit.text, command, limit.figure->key,
                                some_of(keys_where(measures), 20)));
  }
}

void record_limits(Settings& settings, const LimitFlags& flags) {
  if (flags.min_accuracy) settings["min_accuracy"] = fmt::format("{}", *flags.min_accuracy);
  if (flags.max_drop) settings["max_drop"] = fmt::format("{}", *flags.max_drop);
  if (flags.max_error) settings["max_error"] = fmt::format("{}", *flags.max_error);
  if (flags.max_latency) settings["max_latency_ns"] = std::to_string(flags.max_latency->count());
  if (flags.max_memory_bytes) settings["max_memory_bytes"] = std::to_string(*flags.max_memory_bytes);
  const auto bounds = mapped(flags.bounds, [](const std::string& text) { return parse_limit(text).text; });
  if (!bounds.empty()) settings["bounds"] = join(bounds, " and ");
}

}  // namespace nndyno
