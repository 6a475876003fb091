#pragma once

#include "nndyno/tasks/left_out.h"

namespace nndyno {

inline constexpr std::size_t kWorstImages = 20;  // that a result lists

// The images that a task will run, and what it passed over in finding them.
struct ImageSet {
  Path folder;
  std::vector<std::string> images;  // from that folder on
  LeftOut left_out;
  std::vector<Warning> warnings;

  // Takes the images of a listing, and notes the rest of it.
  void take(ImageFolder listing) {
    left_out.add_unread(listing);
    warn_of_others(warnings, listing);
    images = std::move(listing.images);
  }
};

// What an image shares with its mask or its file of labels.
inline std::string without_extension(const std::string& name) { return Path(name).replace_extension(); }

}  // namespace nndyno
