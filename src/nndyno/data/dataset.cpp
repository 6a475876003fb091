#include "nndyno/data/dataset.h"

#include <fmt/format.h>

#include <cstring>
#include <unordered_map>

#include "nndyno/core/text.h"
#include "nndyno/data/image/image.h"
#include "nndyno/data/labels.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSeparators = ",;\t |";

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

// Without the separators and quotes around it.
std::string bare(std::string_view field) {
  const std::size_t first = field.find_first_not_of(kSeparators);
  if (first == std::string_view::npos) return {};
  field = field.substr(first, field.find_last_not_of(kSeparators) - first + 1);
  const bool quoted = field.size() >= 2 && field.starts_with('"') && field.ends_with('"');
  return std::string(quoted ? trim(field.substr(1, field.size() - 2)) : field);
}

// Finds an image by its path, or by a name or stem that no other has.
class ImageFinder {
 public:
  explicit ImageFinder(const std::vector<std::string>& images) {
    for (std::size_t i = 0; i < images.size(); ++i) {
      for (const Path& name : {Path(images[i]).filename(), Path(images[i]).stem()}) {
        if (const auto [at, added] = places_.emplace(lowercase(name.string()), i); !added) at->second.reset();
      }
    }
    for (std::size_t i = 0; i < images.size(); ++i) places_[images[i]] = i;
  }

  std::optional<std::size_t> find(std::string name) const {
    std::ranges::replace(name, '\\', '/');
    for (;; name.erase(0, name.find('/') + 1)) {  // a row's path may begin above the images' folder
      for (const std::string& key : {name, lowercase(name)}) {
        if (const auto found = places_.find(key); found != places_.end()) return found->second;
      }
      if (name.find('/') == std::string::npos) return std::nullopt;
    }
  }

 private:
  std::unordered_map<std::string, std::optional<std::size_t>> places_;
};

// The image that a row begins with, and its label. Either may hold a separator.
std::optional<std::pair<std::size_t, std::string>> row_of(std::string_view line, const ImageFinder& finder) {
  constexpr std::size_t kLongestPath = 4096;
  for (auto at = line.find_first_of(kSeparators); at < kLongestPath; at = line.find_first_of(kSeparators, at + 1)) {
    const auto image = finder.find(bare(line.substr(0, at)));
    if (image && !bare(line.substr(at)).empty()) return std::pair(*image, bare(line.substr(at)));
  }
  return std::nullopt;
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

LabelledImages label_by_file(std::vector<std::string> images, const Path& truth) {
  std::vector<TextLine> lines = read_lines(truth);
  std::erase_if(lines, [](const TextLine& line) { return bare(line.text).empty(); });
  const ImageFinder finder(images);
  LabelledImages set;
  std::map<std::size_t, std::string> rows;
  for (const TextLine& line : lines) {
    const auto row = row_of(line.text, finder);
    if (!row) {
      set.missing += rows.empty() ? 0 : 1;  // what comes before the first is a title or a header
    } else if (rows.insert(*row).first->second != row->second) {
      throw bad_input(fmt::format("{}, line {}: {} has the label '{}' already", truth.string(), line.number,
                                  images[row->first], rows[row->first]));
    }
  }
  if (rows.empty() && lines.size() != images.size()) {
    throw bad_input(
        fmt::format("{} has {} lines for {} images; it needs one label a line, or rows that begin with an image's "
                    "name, like '{},5'",
                    truth.string(), lines.size(), images.size(), images.front()));
  }
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!rows.empty() && !rows.contains(i)) continue;
    set.images.push_back(std::move(images[i]));
    set.labels.push_back(rows.empty() ? bare(lines[i].text) : rows[i]);
  }
  set.unlabelled = images.size() - set.images.size();
  return set;
}

}  // namespace nndyno
