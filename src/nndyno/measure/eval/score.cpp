#include <fmt/format.h>

#include <unordered_set>

#include "nndyno/core/wording.h"
#include "nndyno/engine/record.h"
#include "nndyno/limits/judge.h"
#include "nndyno/measure/commands.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/coco.h"
#include "nndyno/tasks/detect/scores.h"
#include "nndyno/tasks/left_out.h"

namespace nndyno {
namespace {

void warn_of_strange_categories(std::span<const Detection> detections, const BoxTruth& truth, Result& result) {
  std::unordered_set<std::int64_t> ids;
  for (const auto& category : truth.categories) ids.insert(category.id);
  std::vector<std::int64_t> strange;
  for (const Detection& each : detections) {
    if (!ids.contains(each.category)) strange.push_back(each.category);
  }
  if (strange.empty()) return;
  result.warnings.push_back(
      {Doubt::unknown_categories,
       fmt::format("{} of {} detections have a category_id that the truth lacks, and do not count: {}", strange.size(),
                   detections.size(), some_of(id_names(strange)))});
}

// Its stem, unless another file has the same.
std::string result_name(const std::string& file, const std::vector<std::string>& files) {
  const auto stem = [](const std::string& each) { return Path(each).stem().string(); };
  return std::ranges::count(files, stem(file), stem) > 1 ? Path(file).replace_extension().string() : stem(file);
}

}  // namespace

Document score(const ScoreOptions& options) {
  Document document = begin_document("score");
  document.settings["truth"] = options.truth;
  const BoxTruth truth = read_coco_truth(options.truth);
  const LimitFlags flags{.task = "detect", .min_accuracy = options.min_accuracy, .bounds = options.bounds};
  const Limits limits = limits_of(flags);
  check_measured(limits, "score", [](const Figure& figure) { return std::ranges::count(kBoxFigures, figure.key) > 0; });
  record_limits(document.settings, flags);
  LeftOut left_out;
  left_out.add_strays(truth);
  document.warnings = left_out.warnings();
  for (const std::string& file : options.results) {
    Result& result = document.results.emplace_back(Result{.name = result_name(file, options.results), .model = {file}});
    try {
      const std::vector<Detection> detections = read_coco_results(file, truth);
      result.metrics.emplace();
      result.evaluation = {
          .task = "detect", .images = std::ssize(truth.images), .reached = std::ssize(truth.images), .ranked_by = "AP"};
      record_box_scores(score_boxes(truth, detections), truth, result);
      warn_of_strange_categories(detections, truth, result);
      result.evaluation->left_out = left_out.count();
      hold_to_limits(document, document.results.size() - 1, limits);
    } catch (const Error& error) {
      result.fail(error);
    }
  }
  return document;
}

}  // namespace nndyno
