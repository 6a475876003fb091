#include "nndyno/samples/image_folder.h"

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/os/watched_file.h"
#include "nndyno/samples/image/image.h"
#include "nndyno/store/folder.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

// Takes the digits off the front, and gives them without leading zeros.
std::string_view take_number(std::string_view& name) {
  std::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
  name.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

// As the names would sort if their numbers had one length.
bool comes_before(const std::string& first, const std::string& second) {
  std::string_view a = first;
  std::string_view b = second;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view ours = take_number(a);
      const std::string_view theirs = take_number(b);
      if (ours != theirs) return std::pair(ours.size(), ours) < std::pair(theirs.size(), theirs);
    } else if (a[0] != b[0]) {
      return a < b;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a == b ? first < second : a.empty();
}

// Whatever is not plainly something else, so that no format goes missing for being unknown to us.
bool may_be_image(const Path& file) {
  static const std::set<std::string> kPictures{".heic", ".heif", ".avif", ".gif", ".jxl", ".jp2",
                                               ".pbm",  ".pgm",  ".ppm",  ".pnm", ".svg"};
  static const std::set<std::string> kOthers{".txt", ".md",   ".csv",  ".tsv",     ".json",   ".xml", ".yaml", ".ini",
                                             ".db",  ".pdf",  ".xlsx", ".cache",   ".zip",    ".tar", ".gz",   ".tgz",
                                             ".mat", ".onnx", ".ort",  ".parquet", ".tflite", ".pte", ".data"};
  const std::string extension = lowercase(file.extension().string());
  if (looks_like_image(file) || kPictures.contains(extension)) return true;
  if (kOthers.contains(extension)) return false;
  try {
    const FileBytes bytes(file);
    return is_lfs_pointer(bytes.text()) || bytes.text().substr(0, 4096).find('\0') != std::string_view::npos;
  } catch (const Error&) {
    return true;  // reading it will give the cause
  }
}

// Of a hidden file, or of the hidden folder that it is in.
std::optional<Path> hidden_part(const Path& name) {
  Path start;
  for (const Path& part : name) {
    start /= part;
    if (part.string().starts_with('.') || part == "__MACOSX") return start;
  }
  return std::nullopt;
}

bool is_dangling(const Path& link) {
  std::error_code error;
  return fs::status(link, error).type() == fs::file_type::not_found;
}

}  // namespace

ImageFolder list_files(const Path& folder, const std::function<bool(const Path&)>& wanted) {
  ImageFolder listing;
  std::set<std::string> others;
  const auto add = [&](const Path& path, bool may_be_wanted) {
    const Path name = path.lexically_relative(folder);
    if (const auto hidden = hidden_part(name); hidden || !may_be_wanted || !wanted(path)) {
      others.insert(hidden.value_or(name));
    } else {
      before_reading(path);
      listing.images.push_back(name);
    }
  };
  for (const auto& [path, cause, hides_files] : for_each_file(folder, [&](const Path& file) { add(file, true); })) {
    const Path name = path.lexically_relative(folder);
    if (!hidden_part(name) && (hides_files || (is_dangling(path) && !path.has_extension()))) {
      listing.closed.push_back(name.string() + " (" + cause + ")");
    } else {
      std::error_code error;
      add(path, path.has_extension() && !fs::is_directory(path, error));
    }
  }
  std::ranges::sort(listing.images, comes_before);
  listing.others = {others.begin(), others.end()};
  return listing;
}

ImageFolder list_images(const Path& folder) {
  if (folder.empty()) throw bad_input("--images is needed: the folder of images");
  std::error_code error;
  if (const fs::directory_iterator first(folder, error); error) {
    throw bad_input(folder.string() + ": cannot list the images: " + error.message());
  }
  ImageFolder listing = list_files(folder, may_be_image);
  if (listing.images.empty()) {
    throw bad_input(folder.string() + " holds no JPEG, PNG, WebP, TIFF or BMP image" +
                    (listing.closed.empty() ? "" : ", unless in " + listing.closed.front()));
  }
  return listing;
}

void drop_aliases(ImageFolder& listing, const Path& folder) {
  std::error_code error;
  const Path root = fs::canonical(folder, error);
  std::set<std::string> aliases;
  for (const std::string& name : listing.images) {
    const Path file = folder / name;
    if (fs::is_symlink(file, error) &&
        std::ranges::binary_search(listing.images, fs::canonical(file, error).lexically_relative(root).string(),
                                   comes_before)) {
      aliases.insert(name);
      listing.others.push_back(name);
    }
  }
  std::erase_if(listing.images, [&](const std::string& name) { return aliases.contains(name); });
}

}  // namespace nndyno
