// What the delegate's own interface does not tell of Android's Neural Networks API.
#pragma once

#include "nndyno/core/runtime.h"
#include "nndyno/os/file.h"

namespace nndyno::runtimes::tflite {

// From Android 10. Before that, nothing keeps a model from NNAPI's reference on the CPU.
bool nnapi_names_devices();

// Nothing where there is no NNAPI. Before Android 10 it does not list its accelerators.
std::optional<std::vector<Choice>> nnapi_devices();

// A vendor's table of NNAPI's functions.
void* nnapi_support_library(const Path& file);

}  // namespace nndyno::runtimes::tflite
