#pragma once

#include <functional>

#include "nndyno/os/file.h"

namespace nndyno {

// All that is in and below a folder of images, by the paths from that folder on.
struct ImageFolder {
  // With those in formats that we cannot read. Numbers go by value: image-2 comes before image-10.
  std::vector<std::string> images;
  std::vector<std::string> closed;  // each folder that may hold more, and why it could not be read
  std::vector<std::string> others;  // notes, hidden files, and links to what is listed already
};

// Throws if there is no image.
ImageFolder list_images(const Path& folder);

// The same for samples of another kind, which then stand in `images`.
ImageFolder list_files(const Path& folder, const std::function<bool(const Path&)>& wanted);

// Takes out the images that are only links to others among them.
void drop_aliases(ImageFolder& listing, const Path& folder);

}  // namespace nndyno
