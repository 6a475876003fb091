// The class of each image.
#pragma once

#include "nndyno/samples/labels.h"

namespace nndyno {

struct LabelledImages {
  std::vector<std::string> images;
  std::vector<std::string> labels;            // as the truth spells them; none if there is no truth
  std::vector<std::string> unlabelled;        // images that were left out
  std::vector<std::string> missing;           // rows that name no image
  std::optional<std::size_t> guessed_column;  // from 1; of several, only this one holds labels
};

// By a file with a label a line in the images' order, or with a file's name and its label in each row. The
// model's `labels`, if there are any, help to tell a label from a heading or another column.
LabelledImages label_by_file(std::vector<std::string> images, const Path& truth, const Labels& labels);

}  // namespace nndyno
