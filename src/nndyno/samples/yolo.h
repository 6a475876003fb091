// The files of a YOLO dataset: its data.yaml, and a text file of objects for each image.
#pragma once

#include "nndyno/core/boxes.h"
#include "nndyno/os/file.h"

namespace nndyno {

struct YoloConfig {
  std::vector<std::string> names;  // of the classes, from 0; empty ones if it gives only their number
  std::vector<Path> validation;    // folders of images, or files that list them; they may not exist
  bool keypoints = false;          // follow each box
};

YoloConfig read_yolo_config(const Path& path);

// In shares of the image's sides. A polygon gives the box around it, and a repeated row counts once.
std::vector<Annotation> read_yolo_objects(const Path& path, const YoloConfig& config);

// The path with "labels" in place of its last folder called "images", if it has one.
Path with_labels_folder(const Path& images);

}  // namespace nndyno
