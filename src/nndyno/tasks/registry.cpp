#include "nndyno/tasks/registry.h"

#include <algorithm>

#include "nndyno/core/text.h"

namespace nndyno {

const std::vector<TaskKind>& all_tasks() {
  static const std::vector<TaskKind> tasks = [] {
    std::vector<TaskKind> all = registered<TaskKind>();
    std::ranges::sort(all, {}, [](const TaskKind& kind) { return std::tuple(!kind.id, kind.id, kind.class_name); });
    return all;
  }();
  return tasks;
}

const TaskKind& task_kind(VisionTask id) {
  const auto found = std::ranges::find(all_tasks(), id, &TaskKind::id);
  if (found == all_tasks().end()) throw bad_input("there is no task '" + std::string(name_of(id)) + "'");
  return *found;
}

const TaskKind& evaluator_kind(const std::string& class_name) {
  std::vector<std::string> names;
  for (const TaskKind& kind : all_tasks()) {
    if (kind.class_name.empty()) continue;
    if (kind.class_name == class_name) return kind;
    names.push_back(kind.class_name);
  }
  throw bad_input("expected one of " + join(names) + ", not \"" + class_name + "\"");
}

}  // namespace nndyno
