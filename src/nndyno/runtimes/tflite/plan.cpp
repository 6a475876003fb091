#include "nndyno/runtimes/tflite/plan.h"

#include "nndyno/core/tflite_operators.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::tflite {

PlanWatcher::PlanWatcher() {
  delegate_.data = this;
  delegate_.flags = c::kAllowDynamicTensors;
  delegate_.Prepare = [](c::Context* context, c::Delegate* delegate) {
    PlanWatcher& watcher = *static_cast<PlanWatcher*>(delegate->data);
    if (watcher.context_ == nullptr) {
      watcher.context_ = context;
      watcher.functions_ = *context;
      watcher.operators_ = std::ssize(watcher.plan());
    }
    return 0;
  };
}

std::span<const int> PlanWatcher::plan() const {
  int* plan = nullptr;
  if (context_ == nullptr || functions_.GetExecutionPlan(context_, &plan) != 0) return {};
  return {plan + 1, static_cast<std::size_t>(plan[0])};
}

InForce PlanWatcher::delegation() const {
  InForce in_force{.operators = operators_};
  bool took_some = false;
  for (const int index : plan()) {
    c::Node* node = nullptr;
    c::Registration* kind = nullptr;
    if (functions_.GetNodeAndRegistration(context_, index, &node, &kind) != 0) continue;
    if (node->delegate != nullptr) {
      took_some = true;
    } else {
      const char* const custom = kind->custom_name;
      in_force.left_behind.emplace_back(custom != nullptr ? custom : tflite_operator_name(kind->builtin_code));
    }
  }
  in_force.delegated_operators = operators_ - std::ssize(in_force.left_behind);
  in_force.delegation = delegation_of(took_some, !in_force.left_behind.empty());
  return in_force;
}

}  // namespace nndyno::runtimes::tflite
