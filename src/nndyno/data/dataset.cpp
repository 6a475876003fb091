#include "nndyno/data/dataset.h"

#include <fmt/format.h>

#include <cstring>

#include "nndyno/data/image/image.h"
#include "nndyno/data/truth_table.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

// Sorts as the name would if its numbers had one length.
std::string sort_key(const std::string& name) {
  constexpr std::size_t kDigits = 20;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::strspn(&name[at], "0123456789");
    if (digits > 0) key.append(kDigits - std::min(digits, kDigits), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key;
}

}  // namespace

std::vector<std::string> list_images(const Path& folder) {
  std::vector<std::pair<std::string, std::string>> sorted;
  try {
    for (fs::recursive_directory_iterator at(folder, fs::directory_options::follow_directory_symlink), end; at != end;
         ++at) {
      if (at->path().filename().string().starts_with('.')) {
        at.disable_recursion_pending();
      } else if (looks_like_image(at->path()) && !at->is_directory()) {
        const std::string name = at->path().lexically_relative(folder).string();
        sorted.emplace_back(sort_key(name), name);
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw bad_input(folder.string() + ": cannot list the images: " + error.code().message());
  }
  if (sorted.empty()) throw bad_input(folder.string() + " holds no .jpg, .jpeg, .png or .bmp file");
  std::ranges::sort(sorted);
  std::vector<std::string> images;
  images.reserve(sorted.size());
  for (auto& [key, name] : sorted) images.push_back(std::move(name));
  return images;
}

LabelledImages label_by_folder(std::vector<std::string> images) {
  LabelledImages set;
  for (const std::string& image : images) {
    if (image.find('/') == std::string::npos) continue;
    set.images.push_back(image);
    set.labels.push_back(image.substr(0, image.find('/')));
  }
  if (set.labels.empty() || set.labels.front() == set.labels.back()) return {std::move(images)};
  set.unlabelled = images.size() - set.images.size();
  return set;
}

LabelledImages label_by_file(std::vector<std::string> images, const Path& truth, const Labels& labels) {
  std::vector<TextLine> lines = read_lines(truth);
  std::erase_if(lines, is_empty_row);
  TruthTable table = read_truth_table(lines, images, labels, truth);
  if (table.labels.empty()) {
    lines = one_label_each(std::move(lines), images.size(), labels);
    if (lines.size() != images.size()) {
      throw bad_input(fmt::format(
          "{} has {} lines for {} images; it needs one label a line, or rows with an image's name, like '{},5'",
          truth.string(), lines.size(), images.size(), images.front()));
    }
    for (std::size_t i = 0; i < lines.size(); ++i) table.labels[i] = std::move(lines[i].text);
  }
  LabelledImages set{.unlabelled = images.size() - table.labels.size(),
                     .missing = table.missing,
                     .guessed_column = table.guessed_column};
  for (auto& [image, label] : table.labels) {
    set.images.push_back(std::move(images[image]));
    set.labels.push_back(std::move(label));
  }
  return set;
}

}  // namespace nndyno
