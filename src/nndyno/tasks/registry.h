// The tasks. Each registers itself, from its own file.
#pragma once

#include <memory>

#include "nndyno/core/registry.h"
#include "nndyno/result/doubts.h"
#include "nndyno/tasks/task.h"

namespace nndyno {

// Whether an output that `agree` compared is one number. Its cosine is then only its sign, and can decide nothing.
inline bool cosine_is_blind(const Result& result) { return has_doubt(result.warnings, Doubt::single_number); }

struct TaskKind {
  std::string name;                  // as --task takes it
  std::vector<std::string> metrics;  // the first ranks and gates results
  std::unique_ptr<Task> (*make)(const Assignment& assignment) = nullptr;
  std::vector<std::string> flags;         // those that not every task takes
  std::optional<std::string> accuracy;    // what --min-accuracy bounds, if another
  std::optional<std::string> drop_ratio;  // what --max-drop bounds, where lower is better: a ratio to the first's
  std::string counted;                    // what each of its classes has so many of, unless that is samples
  std::optional<int> usual_side;          // of an image, where a model and its files leave that open
  bool metrics_have_intervals = false;
  bool only_images = false;
  bool against_first = false;          // the first model's outputs stand in for a truth
  bool decodes = false;                // its models are language models, and its samples windows of one text
  bool writes_words = false;           // its answers are texts, and with no truth the first model's stand in for one
  std::string beside = "agreement";    // the figure that a table shows beside the main one
  std::string_view predictions_begin;  // as the file of --predictions does, so that no other is written over

  bool compares_with_first() const { return against_first || writes_words; }
};

template <class Kind>
std::unique_ptr<Task> make_task(const Assignment& assignment) {
  return std::make_unique<Kind>(assignment);
}

std::vector<std::string> task_names();
// Throws, with the names that there are.
const TaskKind& task_kind(std::string_view name);
// Whether a file that begins so is one that --predictions wrote.
bool are_predictions(std::string_view start);

// A suite's `evaluator`, under MLTS's name. Each of its answers holds the first output of each step of a sequence.
struct EvaluatorOptions {
  std::string class_name;
  std::optional<Path> mean_and_deviation;
  std::optional<double> expected_top_1;
};

class Evaluator : public Scorer {
 public:
  // Those of its figures that are beyond limits of its own.
  virtual std::vector<std::string> problems(const Metrics& metrics) const = 0;
};

struct EvaluatorKind {
  std::string class_name;
  std::vector<std::string> shown;  // in a suite's table
  std::unique_ptr<Evaluator> (*make)(const EvaluatorOptions& options) = nullptr;
  bool needs_dataset = false;  // and not golden outputs
};

// In the order of their columns.
const std::vector<EvaluatorKind>& all_evaluators();
const EvaluatorKind& evaluator_kind(const std::string& class_name);

}  // namespace nndyno
