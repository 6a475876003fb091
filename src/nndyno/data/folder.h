#pragma once

#include "nndyno/core/file.h"

namespace nndyno {

// Makes a folder for our output and marks it as ours. Refuses one that holds files that we did not write.
void claim_folder(const Path& folder);

}  // namespace nndyno
