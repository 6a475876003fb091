// What became of the limits that a result was held to. docs/result.schema.json describes each key.
#pragma once

#include "nndyno/result/accuracy.h"

namespace nndyno {

NNDYNO_ENUM(Ruling, kept, broken, cannot_tell)

struct LimitCheck {
  std::string limit;   // as a flag
  std::string figure;  // its key
  Ruling ruling = Ruling::cannot_tell;
  std::string why;  // a sentence
  std::optional<double> value;
  std::optional<Bounds> interval;
  std::optional<std::int64_t> samples_to_settle;  // if the interval lies on both sides of the limit
  std::optional<std::string> doubt;               // the code of the warning that voids it
  NNDYNO_FIELDS(limit, figure, ruling, why, value, interval, samples_to_settle, doubt)
};

}  // namespace nndyno
