#pragma once

#include "nndyno/runtimes/onnxruntime/providers.h"

namespace nndyno::runtimes::ort {

// Makes `threads`, `fp16`, `fp32` and `graph_capture` mean on this provider what they mean on others, and notes the
// precision that follows.
void apply_common_options(const Api& api, const adapter::LoadRequest& request, Provider& provider);

}  // namespace nndyno::runtimes::ort
