#pragma once

#include "nndyno/device/worker.h"
#include "nndyno/result/document.h"

namespace nndyno {

// Adds a warning if denormal numbers slow the worker's runs down. It must have made some, of about `latency`.
void warn_of_denormals(Worker& worker, Duration latency, Result& result);

}  // namespace nndyno
