#include <fmt/format.h>

#include <unordered_set>

#include "nndyno/data/coco.h"
#include "nndyno/measure/eval.h"
#include "nndyno/measure/eval/verdicts.h"
#include "nndyno/measure/setup/record.h"

namespace nndyno {
namespace {

void warn_of_strange_categories(std::span<const Detection> detections, const BoxTruth& truth, Result& result) {
  std::unordered_set<std::int64_t> ids;
  for (const auto& category : truth.categories) ids.insert(category.id);
  const auto strange =
      std::ranges::count_if(detections, [&](const auto& each) { return !ids.contains(each.category); });
  if (strange == 0) return;
  result.warnings.push_back(
      {"unknown_categories",
       fmt::format("{} of {} detections have a category_id that the truth lacks, and do not count", strange,
                   detections.size())});
}

}  // namespace

Document score(const ScoreOptions& options) {
  Document document = begin_document("score");
  document.settings["truth"] = options.truth;
  const BoxTruth truth = read_coco_truth(options.truth);
  for (const std::string& file : options.results) {
    Result& result = document.results.emplace_back(Result{.name = Path(file).stem().string(), .model = {file}});
    try {
      const std::vector<Detection> detections = read_coco_results(file, truth);
      result.metrics.emplace();
      result.evaluation = EvalRecord{VisionTask::detect, std::ssize(truth.images), std::ssize(truth.images)};
      record_box_scores(score_boxes(truth, detections), truth, result);
      warn_of_strange_categories(detections, truth, result);
      apply_gates(result, options.min_accuracy, std::nullopt);
    } catch (const Error& error) {
      result.fail(error);
    }
  }
  return document;
}

}  // namespace nndyno
