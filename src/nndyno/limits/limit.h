// A bound on a figure, and the flags that set one.
#pragma once

#include "nndyno/result/figures.h"

namespace nndyno {

struct Limit {
  const Figure* figure = nullptr;
  bool at_most = true;
  double bound = 0;
  bool of_drop = false;      // it bounds how far the figure lies below its baseline's
  std::string flag;          // "--max-latency"
  std::string text;          // "--max-latency 20ms"
  bool by_interval = false;  // the figure must keep it on other samples too, and so over its whole interval

  bool needs_baseline() const { return of_drop || figure->relative; }
  bool on_quality() const { return figure->aspect() == Aspect::quality; }
  bool allows(double value) const;
};

using Limits = std::vector<Limit>;

bool any_on(Aspect aspect, const Limits& limits);

// Each flag means the same in every command that has it.
struct LimitFlags {
  std::string task = "agree";  // whose main figure the next two are on
  std::optional<double> min_accuracy;
  std::optional<double> max_drop;
  std::optional<double> max_error;
  std::optional<Duration> max_latency;
  std::optional<std::int64_t> max_memory_bytes;
  std::vector<std::string> bounds;  // of --limit
};

Limits limits_of(const LimitFlags& flags);

// Tells whether a result needs more memory than the limits allow. Empty if none is on memory that has to be measured.
std::function<bool(const Result&)> memory_test_of(Limits limits);

// Reads "top_5>=90%" or "p99_ns<=30ms". Each of these throws bad_input.
Limit parse_limit(const std::string& text);
double share_of(const std::string& text);           // "3%" or "0.03"
std::int64_t parse_bytes(const std::string& text);  // "200MB" or "1.5GiB"; more than 0

// Throws for a limit on a figure that `command` does not measure, before any time is spent.
void check_measured(const Limits& limits, std::string_view command, const std::function<bool(const Figure&)>& measures);

// Notes the flags among a document's settings.
void record_limits(Settings& settings, const LimitFlags& flags);

}  // namespace nndyno
