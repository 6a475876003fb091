#include "nndyno/measure/layers/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/limits/judge.h"

namespace nndyno::layers {

void check_bounds(const DiffOptions& options) {
  check_measured(limits_of({.bounds = options.bounds}), "diff",
                 [](const Figure& figure) { return figure.key == "relative_error" || figure.key == "size_bytes"; });
}

void judge_diff(Document& document, const DiffOptions& options) {
  record_limits(document.settings, {.max_error = options.max_error, .bounds = options.bounds});
  Result& result = document.results.back();
  if (!result.diff) return;
  const Figure& error = figure_named("relative_error");
  for (const LayerRecord& output : result.diff->outputs) {
    double& worst = present(result.metrics)[error.key];
    worst = std::max(worst, output.total.relative);
    if (output.total.candidate.nan > 0 && output.total.reference.nan > 0)
      result.warnings.push_back({Doubt::non_finite_output,
                                 fmt::format("both sides give NaN in {}; check the inputs", output.candidate.name)});
  }
  if (const auto doubt =
          doubt_on_comparison(error, {&document, &result}, {&document, &document.results.front()}, Stake::limit);
      doubt && (options.max_error || has_doubt(result.warnings, Doubt::non_finite_output))) {
    const std::string limit =
        options.max_error ? limits_of({.max_error = options.max_error}).front().text : "the tolerance";
    rule(result, {unjudged(limit, error.key, *doubt)});
  }
  hold_to_limits(document, document.results.size() - 1, limits_of({.bounds = options.bounds}), 0);
}

}  // namespace nndyno::layers
