// A truth file whose rows name images.
#pragma once

#include "nndyno/samples/labels.h"

namespace nndyno {

struct TruthTable {
  std::map<std::size_t, std::string> labels;  // by the image's place; empty if no row names one
  std::vector<std::string> missing;           // rows that name no image
  std::optional<std::size_t> guessed_column;
};

// Throws if several columns could be the labels, or an image has two.
TruthTable read_truth_table(const std::vector<TextLine>& lines, const std::vector<std::string>& images,
                            const Labels& labels, const Path& source);

}  // namespace nndyno
