#include "nndyno/samples/dataset.h"

#include <fmt/format.h>

#include "nndyno/samples/image/image.h"
#include "nndyno/samples/truth_table.h"

namespace nndyno {

LabelledImages label_by_file(std::vector<std::string> images, const Path& truth, const Labels& labels) {
  std::vector<TextLine> lines = read_lines(truth);
  std::erase_if(lines, is_empty_row);
  TruthTable table = read_truth_table(lines, images, labels, truth);
  if (table.labels.empty()) {
    // The truth may or may not have lines for the files in other formats.
    std::vector<std::size_t> places;
    const bool for_all = one_label_each(lines, images.size(), labels).size() == images.size();
    for (std::size_t i = 0; i < images.size(); ++i) {
      if (for_all || looks_like_image(images[i])) places.push_back(i);
    }
    lines = one_label_each(std::move(lines), places.size(), labels);
    if (lines.size() != places.size() || lines.empty()) {
      throw bad_input(fmt::format(
          "{} has {} lines for {} images; it needs one label a line, or rows with an image's name, like '{},5'",
          truth.string(), lines.size(), images.size(), images.front()));
    }
    for (std::size_t i = 0; i < lines.size(); ++i) table.labels[places[i]] = std::move(lines[i].text);
  }
  LabelledImages set{.missing = std::move(table.missing), .guessed_column = table.guessed_column};
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!table.labels.contains(i)) set.unlabelled.push_back(images[i]);
  }
  for (auto& [image, label] : table.labels) {
    set.images.push_back(std::move(images[image]));
    set.labels.push_back(std::move(label));
  }
  return set;
}

}  // namespace nndyno
