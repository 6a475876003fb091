// A folder of images, and the class of each.
#pragma once

#include "nndyno/data/labels.h"

namespace nndyno {

// The paths, from `folder` on, of the images in and below it. Numbers go by value: image-2 comes before image-10.
std::vector<std::string> list_images(const Path& folder);

struct LabelledImages {
  std::vector<std::string> images;
  std::vector<std::string> labels;            // as the truth spells them; none if there is no truth
  std::size_t unlabelled = 0;                 // images that were left out
  std::size_t missing = 0;                    // rows that name no image
  std::optional<std::size_t> guessed_column;  // from 1; of several, only this one holds labels
};

// By the folder that each is in. No labels unless each is in one, and there are several.
LabelledImages label_by_folder(std::vector<std::string> images);

// By a file with a label a line in the images' order, or with a file's name and its label in each row. The
// model's `labels`, if there are any, help to tell a label from a heading or another column.
LabelledImages label_by_file(std::vector<std::string> images, const Path& truth, const Labels& labels);

}  // namespace nndyno
