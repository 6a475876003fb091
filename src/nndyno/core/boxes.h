// Objects in images, as COCO describes them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace nndyno {

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double area() const { return width * height; }
};

// Intersection over union, or with a crowd over the area of `found` alone.
inline double overlap(const Box& found, const Box& other, bool crowd = false) {
  const double width = std::min(found.x + found.width, other.x + other.width) - std::max(found.x, other.x);
  const double height = std::min(found.y + found.height, other.y + other.height) - std::max(found.y, other.y);
  if (width <= 0 || height <= 0) return 0;
  return width * height / (crowd ? found.area() : found.area() + other.area() - width * height);
}

struct Detection {
  Box box;
  double score = 0;
  std::int32_t image = 0;     // its place in BoxTruth::images
  std::int32_t category = 0;  // an id
};

struct Annotation {
  Box box;
  double area = 0;  // of its mask
  std::int32_t image = 0;
  std::int32_t category = 0;
  bool crowd = false;
};

struct BoxTruth {
  struct Entry {
    std::int64_t id = 0;
    std::string name;
  };

  std::vector<Entry> images;  // in the order of their ids, as are the categories
  std::vector<Entry> categories;
  std::vector<Annotation> annotations;
  std::vector<std::int64_t> unlisted_images;  // the image id of each annotation that was dropped for want of its image
};

}  // namespace nndyno
