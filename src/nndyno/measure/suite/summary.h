#pragma once

#include "nndyno/result/document.h"

namespace nndyno::suites {

// Adds one test's results, whose comparisons count their baselines from `first_index`.
void append_results(Document& document, std::span<const Result> results, std::int64_t first_index);

// The results of each test, which stand together.
std::vector<std::span<const Result>> by_test(const std::vector<Result>& results);

// Each target's speed-up, over the tests that have a baseline and passed wherever they ran.
std::vector<Speedup> speedups_of(const std::vector<Result>& results);

}  // namespace nndyno::suites
