// How a task's figures are worded, for eval and for a report's table of candidates.
#pragma once

#include "nndyno/report/views/parts.h"

namespace nndyno {

// "80.4%", and last "75.0% to 84.9%". Each is "-" for what is absent, as is an interval whose ends read the same.
std::string accuracy_text(std::optional<double> share);
std::string score_text(const std::string& key, std::optional<double> value);
std::string metric_text(const Result& result, const std::string& key);
std::string interval_text(const EvalRecord& evaluation, const std::string& key);

// The figure that tells most. With no truth, it is how far the result agrees with the first.
std::string main_key(const Result& result);

// Whether the result was tested against the first for a difference in accuracy. Those after the next need that.
bool has_accuracy_verdict(const Result& result);

// Whether it was scored by its likeness to the first result. Any change at all is then "worse", which is no news.
bool lacks_truth(const Result& result);

// "p = 0.064", where the interval misses zero but the test shows no difference. On few samples the two can disagree,
// since the interval is approximate and the test is exact.
std::optional<std::string> borderline_text(const Result& result);

// "worse", or "no difference shown"
std::string accuracy_verdict(const Result& result);

// "2.02 points lower (95% interval 0.50 to 4.50)", or "(95% interval 4.50 lower to 0.60 higher)"
std::string difference_text(const Result& result);

// "2.02 points", of a difference of either sign.
std::string points_text(const Result& result, double difference);

}  // namespace nndyno
