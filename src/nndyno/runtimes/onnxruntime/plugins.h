// Execution providers that come as libraries of their own.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/onnxruntime/api.h"

namespace nndyno::runtimes::ort {

inline constexpr int kHasPlugins = 23;  // the first release that can also copy a plug-in's tensors

// Registers the provider `name` from the library `place`, or from one below that folder. Returns the library.
Path register_plugin(const Api& api, const std::string& name, const Path& place);

// The first device that the provider offers, of the kind in `kind` if that is cpu, gpu or npu. Null if there is none.
const OrtEpDevice* device_of(const Api& api, const std::string& provider, const std::string& kind);

bool runs_on_cpu(const Api& api, const OrtEpDevice* device);
bool runs_on_gpu(const Api& api, const OrtEpDevice* device);

// What the provider says of its device under that key, or nothing.
std::string fact_of(const Api& api, const OrtEpDevice* device, const char* key);

}  // namespace nndyno::runtimes::ort
