#pragma once

#include <span>
#include <string>

namespace nndyno {

// Asks the system to forget these files' contents. Returns the share of their pages that it still shows as cached.
// That is all of them on a file system in memory, and for a file that we neither own nor may write.
double evict_files(std::span<const std::string> paths);

}  // namespace nndyno
