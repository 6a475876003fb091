// The part of a result that compare fills in. docs/result.schema.json describes each key.
#pragma once

#include "nndyno/result/accuracy.h"

namespace nndyno {

NNDYNO_ENUM(Fate, kept, added, fixed, still_failing, vanished, broke, unchanged)
// `metric` is any other figure, which FigureChange::metric then names.
NNDYNO_ENUM(Quantity, latency, load_time, memory, accuracy, time_per_request, metric)
NNDYNO_ENUM(ChangeVerdict, inconclusive, same, better, worse)

// A change is a share of the old value, but for accuracy, where it is the difference of two shares.
struct FigureChange {
  Quantity of = Quantity::latency;
  double old = 0;
  double new_ = 0;
  double change = 0;
  std::optional<Bounds> interval;  // 95%, and widened by `drift`
  ChangeVerdict verdict = ChangeVerdict::inconclusive;
  bool paired = false;  // image by image, or in runs that took turns
  std::optional<double> drift;
  std::optional<double> limit;
  std::optional<double> worse_by_at_least;  // allowing for the number of figures that have a limit
  std::optional<std::string> metric;
  std::optional<double> machine_change;  // by the yardstick; `change` is net of it
  std::optional<bool> undecided;         // measured so far beyond the limit that it fails, however uncertain
  std::optional<std::string> cannot_tell;  // why there is no verdict
  NNDYNO_FIELDS(of, old, new_, change, interval, verdict, paired, drift, limit, worse_by_at_least, metric,
                machine_change, undecided, cannot_tell)

  bool fails() const { return limit && (worse_by_at_least > limit || undecided == true); }
};

// Something besides the figures, which may explain them.
struct Difference {
  std::string what;
  std::string old;
  std::string new_;
  NNDYNO_FIELDS(what, old, new_)
  auto operator<=>(const Difference&) const = default;
};

struct Change {
  Fate fate = Fate::kept;
  std::int64_t old_runs = 0;
  std::int64_t new_runs = 0;
  std::vector<FigureChange> figures;
  std::vector<Difference> differences;
  std::optional<std::string> old_name;  // of a model that was renamed or replaced
  NNDYNO_FIELDS(fate, old_runs, new_runs, figures, differences, old_name)
};

}  // namespace nndyno
