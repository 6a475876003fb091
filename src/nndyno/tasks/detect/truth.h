// A detector's images and their truth, from COCO's files or YOLO's.
#pragma once

#include "nndyno/tasks/image/image_set.h"
#include "nndyno/tasks/options.h"

namespace nndyno {

struct DetectionSet : ImageSet {
  BoxTruth truth;                    // with no category if none was given
  std::vector<std::int32_t> places;  // of each image in the truth
  // YOLO's ids are the classes' numbers. Unless it names its classes, there may be more than its objects show.
  bool ids_are_classes = false;
  bool lists_all_classes = true;
  std::vector<std::uint32_t> checksums;  // of each image's own file of labels, if there are such

  int class_count() const {
    return static_cast<int>(ids_are_classes ? truth.categories.back().id + 1 : std::ssize(truth.categories));
  }
};

DetectionSet read_detection_set(const EvalOptions& options);

// --truth is a folder of label files, or a data.yaml.
DetectionSet read_yolo_set(const EvalOptions& options);

// Lists the images in the truth, for a dataset that gives them no ids.
void number_images(DetectionSet& set);

}  // namespace nndyno
