// The tasks. Each registers itself, from its own file.
#pragma once

#include <algorithm>
#include <memory>

#include "nndyno/core/registry.h"
#include "nndyno/tasks/task.h"
#include "nndyno/result/doubts.h"

namespace nndyno {

// Whether an output that `agree` compared is one number. Its cosine is then only its sign, and can decide nothing.
inline bool cosine_is_blind(const Result& result) { return has_doubt(result.warnings, Doubt::single_number); }

// A suite's `evaluator`.
struct EvaluatorOptions {
  std::string class_name;
  std::optional<Path> mean_and_deviation;
  std::optional<double> expected_top_1;
};

// The detail of a suite's sample: its right classes, or the golden first output of each step of its sequence. The
// scorer reads the first output of each of those steps.
struct SuiteTruth {
  std::vector<int> classes;
  std::size_t class_count = 0;
  std::vector<Tensor> golden;
};

// What a task may know of the first model before any runtime has it.
struct FirstModel {
  std::vector<TensorInfo> inputs;  // as its file declares them, if it does
  ModelFacts facts;
};

struct TaskKind {
  std::vector<std::string> metrics;  // the first ranks and gates results
  std::optional<std::string> accuracy;    // what --min-accuracy bounds, if another
  std::optional<std::string> drop_ratio;  // what --max-drop bounds, where lower is better: a ratio to the first's

  // For `eval`.
  std::optional<VisionTask> id;
  std::unique_ptr<Task> (*make_task)(const EvalOptions& options, const FirstModel& first) = nullptr;
  std::string counted;  // what each of its classes has so many of, unless that is samples
  bool metrics_have_intervals = false;
  bool writes_predictions = false;
  bool any_samples = false;    // and not only a folder of images
  bool against_first = false;  // the first model's outputs stand in for a truth

  // For a suite, under MLTS's name.
  std::string class_name;
  std::unique_ptr<Scorer> (*make_scorer)(const EvaluatorOptions& options) = nullptr;
  bool needs_dataset = false;  // and not golden outputs
  std::vector<std::string> shown_in_suites;
};

// Those of `eval` come first, in the order of VisionTask.
const std::vector<TaskKind>& all_tasks();
const TaskKind& task_kind(VisionTask id);
// Throws, with the names that there are.
const TaskKind& evaluator_kind(const std::string& class_name);

}  // namespace nndyno
