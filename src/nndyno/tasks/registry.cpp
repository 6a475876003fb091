#include "nndyno/tasks/registry.h"

#include <algorithm>

#include "nndyno/core/text.h"

namespace nndyno {

std::vector<std::string> task_names() {
  std::vector<std::string> names;
  for (const TaskKind& kind : registered<TaskKind>()) names.push_back(kind.name);
  std::ranges::sort(names);
  return names;
}

bool are_predictions(std::string_view start) {
  return std::ranges::any_of(task_names(), [&](const std::string& name) {
    const std::string_view begin = task_kind(name).predictions_begin;
    return !begin.empty() && start.starts_with(begin);
  });
}

const TaskKind& task_kind(std::string_view name) {
  const auto found = std::ranges::find(registered<TaskKind>(), name, &TaskKind::name);
  require(found != registered<TaskKind>().end(), "'" + std::string(name) + "' is not one of " + join(task_names()));
  return *found;
}

const std::vector<EvaluatorKind>& all_evaluators() {
  static const std::vector<EvaluatorKind> evaluators = [] {
    std::vector<EvaluatorKind> all = registered<EvaluatorKind>();
    std::ranges::sort(all, {},
                      [](const EvaluatorKind& kind) { return std::pair(!kind.needs_dataset, kind.class_name); });
    return all;
  }();
  return evaluators;
}

const EvaluatorKind& evaluator_kind(const std::string& class_name) {
  std::vector<std::string> names;
  for (const EvaluatorKind& kind : all_evaluators()) {
    if (kind.class_name == class_name) return kind;
    names.push_back(kind.class_name);
  }
  throw bad_input("expected one of " + join(names) + ", not \"" + class_name + "\"");
}

}  // namespace nndyno
