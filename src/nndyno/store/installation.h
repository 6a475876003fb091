#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// The installation's lib/nndyno, which holds the worker and the adapters.
Path support_folder();

}  // namespace nndyno
