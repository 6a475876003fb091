#pragma once

#include <functional>
#include <string>
#include <vector>

#include "nndyno/os/file.h"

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

// The same, without holding them all.
using FileHandler = std::function<void(const Path&)>;
std::vector<PassedOver> for_each_file(const Path& folder, const FileHandler& take);

// Makes a folder for our output and marks it as ours. Refuses one that holds files that we did not write.
void claim_folder(const Path& folder);
bool is_claimed(const Path& folder);

// Any text as a short file name. Never unique by itself: callers number their files.
std::string safe_name(std::string_view name);

// A file name that no other text gets: the text itself if that is safe, and else its safe name and a hash.
std::string distinct_name(std::string_view name);

// The same for a target or a device, whose own punctuation, as in litert@2.1:gpu,fp16=on, needs no hash.
std::string distinct_place_name(std::string_view place);

}  // namespace nndyno
