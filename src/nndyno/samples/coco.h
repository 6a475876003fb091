// COCO's annotation and result files.
#pragma once

#include "nndyno/core/boxes.h"
#include "nndyno/os/file.h"

namespace nndyno {

BoxTruth read_coco_truth(const Path& path);

// Throws for an image that the truth lacks.
std::vector<Detection> read_coco_results(const Path& path, const BoxTruth& truth);

void write_coco_results(const Path& path, std::span<const Detection> detections, const BoxTruth& truth);

}  // namespace nndyno
