#pragma once

#include "nndyno/measure/suite.h"

namespace nndyno {

struct SupportOptions : Selection {
  DeviceOptions device;
  InputOptions inputs;  // its shapes and dimensions, for the tests that bring no inputs
};

// Compiles each model on each target, and notes how much of it the accelerator takes.
Document support(const SupportOptions& options);

struct AcceleratorsOptions {
  std::vector<Target> targets;  // none: every runtime
  DeviceOptions device;
};

// Asks each runtime what it has on the device.
Document accelerators(const AcceleratorsOptions& options);

}  // namespace nndyno
