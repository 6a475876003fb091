// The accelerators, each of which but the CPU's own kernels is a delegate.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/tflite/api.h"

namespace nndyno::runtimes::tflite {

std::vector<Choice> accelerator_choices(const Api& api);
std::vector<Choice> option_choices();
std::vector<Tunable> tunables(const std::vector<Choice>& accelerators);

// In C. Absent for an external delegate.
std::optional<std::string> code_for(const std::string& accelerator, const adapter::LoadRequest& request);

// Throws if it is absent, or if an option belongs to another.
std::string requested_accelerator(const Api& api, const adapter::LoadRequest& request);

struct Delegate {
  Owned<c::Delegate> handle{nullptr, nullptr};
  std::string precision = "float32";
};

// The delegate keeps pointers into the arguments.
Delegate create_delegate(const Api& api, const std::string& accelerator, const adapter::LoadRequest& request,
                         const std::optional<std::string>& cache_dir);

}  // namespace nndyno::runtimes::tflite
