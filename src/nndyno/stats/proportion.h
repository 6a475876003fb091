#pragma once

#include <cstdint>

#include "nndyno/stats/interval.h"

namespace nndyno {

// With Wilson's interval. No trials give 0 and no interval.
Estimate proportion(std::int64_t successes, std::int64_t trials);

// Two methods were tried on the same `trials`. Only the second succeeded on `gained`, and only the first on `lost`.
struct PairedOutcomes {
  std::int64_t gained = 0;
  std::int64_t lost = 0;
  std::int64_t trials = 0;
};

// The second's share of successes less the first's, with Bonett and Price's interval.
Estimate paired_difference(const PairedOutcomes& outcomes, double confidence = 0.95);

// McNemar's exact two-sided test that the two are equally good.
double paired_p_value(const PairedOutcomes& outcomes);

// The same where each trial gives a count, from the differences: how often their sum would lie as far from 0, were each
// as likely to have the other sign. It is exact for up to a few hundred.
double sign_flip_p_value(std::span<const std::int64_t> differences);

}  // namespace nndyno
