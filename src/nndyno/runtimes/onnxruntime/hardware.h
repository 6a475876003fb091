#pragma once

#include "nndyno/runtimes/onnxruntime/providers.h"

namespace nndyno::runtimes::ort {

// Says where a provider runs, as core/hardware.h has it. `bound` tells whether the tensors stay there.
void add_hardware(const Api& api, const Provider& provider, bool bound, InForce& in_force);

}  // namespace nndyno::runtimes::ort
