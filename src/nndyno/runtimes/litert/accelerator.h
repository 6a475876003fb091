// The accelerator that was asked for, and the environment and options that get it.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/litert/api.h"

namespace nndyno::runtimes::litert {

std::vector<Choice> accelerator_choices();
std::vector<Tunable> tunables();

struct Accelerator {
  std::string name;
  int threads = 1;
  bool fp16 = false;
  bool fp32 = false;
  std::optional<std::string> cache_dir;
  bool profile = false;
  Settings vendor_options;  // each key is VENDOR.OPTION

  c::Hardware hardware() const { return name == "gpu" ? c::gpu : name == "npu" ? c::npu : c::cpu; }
  bool is_delegate() const { return name != "builtin" && name != "reference"; }
};

Accelerator requested_accelerator(const adapter::LoadRequest& request);
Owned<c::Environment> environment_for(const Api& api, const Accelerator& accelerator,
                                      const adapter::LoadRequest& request);
Owned<c::Options> options_for(const Api& api, const Accelerator& accelerator);

// Absent for an NPU, whose libraries each have options of their own.
std::optional<std::string> python_for(const Accelerator& accelerator);

}  // namespace nndyno::runtimes::litert
