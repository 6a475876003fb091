#pragma once

#include "nndyno/core/runtime.h"
#include "nndyno/runtimes/tflite/api.h"

namespace nndyno::runtimes::tflite {

// The C API does not say what a delegate took, but it shows the execution plan to delegates. This one takes nothing,
// and keeps the means to look. It goes first, while the graph is as the file has it.
class PlanWatcher {
 public:
  PlanWatcher();
  PlanWatcher(const PlanWatcher&) = delete;

  c::Delegate* delegate() { return &delegate_; }

  // The counts, and the operators that no delegate took, as they are now.
  InForce delegation() const;

 private:
  std::span<const int> plan() const;

  c::Delegate delegate_{};
  c::Context* context_ = nullptr;  // the first subgraph's
  c::Context functions_{};         // the context refuses these calls once the delegate has returned
  std::int64_t operators_ = 0;
};

}  // namespace nndyno::runtimes::tflite
