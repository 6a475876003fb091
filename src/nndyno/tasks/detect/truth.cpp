#include "nndyno/tasks/detect/truth.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/coco.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

DetectionSet read_coco_set(const EvalOptions& options) {
  DetectionSet set{{image_folder(options)}, read_coco_truth(*options.truth)};
  std::vector<std::string> missing;
  std::set<Path> known;
  for (std::int32_t i = 0; i < std::ssize(set.truth.images); ++i) {
    const std::string& name = set.truth.images[i].name;
    std::error_code absent;
    const Path file = std::filesystem::canonical(set.folder / name, absent);
    if (!std::filesystem::is_regular_file(file, absent)) {
      missing.push_back(name);
      continue;
    }
    known.insert(file);
    set.images.push_back(name);
    set.places.push_back(i);
  }
  if (set.images.empty()) {
    throw bad_input(fmt::format("{} holds none of the images of {}, such as '{}'", image_folder(options),
                                *options.truth, set.truth.images.front().name));
  }
  set.left_out.add(Doubt::missing_images, "images of the truth that the folder lacks", missing);
  ImageFolder folder = list_images(set.folder);
  std::erase_if(folder.images, [&](const std::string& name) {
    std::error_code absent;
    return known.contains(std::filesystem::canonical(set.folder / name, absent));
  });
  set.left_out.add(Doubt::unlabelled_images, "images that the truth lacks", folder.images);
  set.left_out.add_unread(folder);
  warn_of_others(set.warnings, folder);
  set.left_out.add_strays(set.truth);
  return set;
}

}  // namespace

DetectionSet read_detection_set(const EvalOptions& options) {
  const std::string extension = lowercase(Path(options.truth.value_or("")).extension().string());
  std::error_code absent;
  const bool folder = options.truth && std::filesystem::is_directory(*options.truth, absent);
  if (!folder && (extension == ".yaml" || extension == ".yml")) return read_yolo_set(options);
  require(!image_folder(options).empty(), "--task detect needs --images, unless --truth is a data.yaml");
  if (options.truth) return folder ? read_yolo_set(options) : read_coco_set(options);

  require(!options.labels, "--labels finds a detector's categories in the truth, so it needs --truth");
  ImageFolder listing = list_images(image_folder(options));
  drop_aliases(listing, image_folder(options));
  DetectionSet set{{image_folder(options)}};
  set.take(std::move(listing));
  number_images(set);
  return set;
}

void number_images(DetectionSet& set) {
  std::set<std::int64_t> ids;
  for (std::int32_t i = 0; i < std::ssize(set.images); ++i) {
    set.truth.images.push_back({parse_integer(Path(set.images[i]).stem().string()).value_or(i), set.images[i]});
    set.places.push_back(i);
    ids.insert(set.truth.images.back().id);
  }
  if (ids.size() == set.images.size()) return;
  for (const std::int32_t place : set.places) set.truth.images[place].id = place;
}

}  // namespace nndyno
