#pragma once

#include <string>
#include <vector>

#include "nndyno/core/file.h"

namespace nndyno {

struct PassedOver {
  Path path;
  std::string cause;
  bool hides_files = false;  // a folder that could not be read, as against a broken link or a loop
};

struct FolderListing {
  std::vector<Path> files;  // in the order of their paths
  std::vector<PassedOver> passed_over;
};

// The files in and below a folder. Links are followed, but no folder is read twice, nor one above this.
FolderListing walk_folder(const Path& folder);

// Makes a folder for our output and marks it as ours. Refuses one that holds files that we did not write.
void claim_folder(const Path& folder);

// Any text as a short file name. Never unique by itself: callers number their files.
std::string safe_name(std::string_view name);

}  // namespace nndyno
