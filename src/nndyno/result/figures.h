// The table of figures. The terminal's tables, CSV, HTML, `compare` and the JSON Schema all take their columns from it.
#pragma once

#include <functional>

#include "nndyno/result/document.h"

namespace nndyno {

NNDYNO_ENUM(Unit, number, count, nanoseconds, bytes, per_second, share, joules, watts)
NNDYNO_ENUM(Better, lower, higher, neither)

// The table in which a figure stands. Those of the first two are always shown, and any other where a result has it.
enum class Section {
  latency,
  costs,
  cache,
  throughput,
  sustained,
  samples,
  device,
  energy,
  total,
  generation,
  metrics,
  quality,
  none
};

// What a figure is about, which decides the doubts that bear on it.
enum class Aspect { time, memory, energy, quality, file };

// How `compare` follows a figure.
struct Tracking {
  std::string title;
  std::string better = "better";
  std::string worse = "worse";
  Quantity quantity = Quantity::metric;
  std::string flag;  // which sets its limit
  std::string flag_help;
  std::optional<Quantity> shares_limit_with;
  bool drifts = false;  // with the machine's speed
  // One process's value. By default it is in the process's `metrics`.
  std::function<std::optional<double>(const ProcessRecord&)> of_process;
};

struct Figure {
  std::string key;  // its column in CSV
  Unit unit = Unit::number;
  Better better = Better::lower;
  Section section = Section::metrics;
  std::string title;  // its column for people; with none, only CSV has it
  std::string description;
  // Where a document holds it, as STRUCT.KEY, and how to read it from there. By default it is in the result's
  // `metrics`.
  std::string place;
  std::function<std::optional<double>(const Result&)> read;
  // The keys of the figures that are the ends of its interval.
  std::optional<std::pair<std::string, std::string>> interval;
  std::optional<Tracking> tracking;
  bool relative = false;  // it says how near a result is to its baseline

  Aspect aspect() const;
  std::optional<double> of(const Result& result) const;
  std::optional<double> of(const ProcessRecord& process) const;
  bool describes(const FigureChange& change) const;
};

std::vector<Figure>& figure_table();

// From the result's `metrics`. Absent also when it is not a number.
std::optional<double> metric(const Result& result, const std::string& key);

inline bool is_rate(Goal goal) { return goal == Goal::throughput || goal == Goal::decode; }

// "0.123%"
std::string share_text(double share);

// Of the figure that changed.
std::string key_of(const FigureChange& change);

// Throws for a key that is not in the table.
const Figure& figure_named(std::string_view key);

std::vector<const Figure*> tracked_figures();

// Whether its runs were of more than one sample.
bool over_several_samples(const Result& result);

// What copying the tensors to an accelerator and back adds to a run. On a CPU it is 0.
double copy_time(const Result& result);

// How many items one run takes.
std::int64_t batch_of(const Result& result);

}  // namespace nndyno
