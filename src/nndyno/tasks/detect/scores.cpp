#include "nndyno/tasks/detect/scores.h"

#include <fmt/format.h>

#include <algorithm>

namespace nndyno {

void record_box_scores(const BoxEvaluation& scores, const BoxTruth& truth, Result& result) {
  EvalRecord& evaluation = *result.evaluation;
  for (std::size_t i = 0; i < kBoxFigures.size(); ++i) (*result.metrics)[kBoxFigures[i]] = scores.overall.figures[i];
  evaluation.precision_50 = scores.overall.precision_50;
  evaluation.precision_75 = scores.overall.precision_75;
  for (std::size_t i = 0; i < scores.categories.size(); ++i) {
    const BoxScores& category = scores.categories[i];
    const auto& [id, name] = truth.categories[i];
    if (category.objects == 0) continue;
    evaluation.classes.push_back({name.empty() ? fmt::format("category {}", id) : name, category.objects,
                                  category.figures[0], category.precision_50});
  }
  std::ranges::stable_sort(evaluation.classes, {}, [](const auto& each) { return std::pair(each.value, -each.count); });
}

}  // namespace nndyno
