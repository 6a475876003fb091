#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// Each installed version of each runtime, and each default version that is not installed.
Document list_runtimes();

}  // namespace nndyno
