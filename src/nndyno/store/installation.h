#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// The installation's lib/nndyno, which holds the worker and the adapters.
Path support_folder();

// The source from which the workers of other platforms are built: the installation's copy, or the checkout.
Path worker_source();

}  // namespace nndyno
