// What the delegate's own interface does not tell of Android's Neural Networks API.
#pragma once

#include "nndyno/core/file.h"
#include "nndyno/core/runtime.h"

namespace nndyno::runtimes::tflite {

// Nothing where there is no NNAPI. Before Android 10 it does not list its accelerators.
std::optional<std::vector<Choice>> nnapi_devices();

// A vendor's table of NNAPI's functions.
void* nnapi_support_library(const Path& file);

}  // namespace nndyno::runtimes::tflite
