#include "nndyno/samples/image_folder.h"

#include <cstring>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/data/image/image.h"
#include "nndyno/store/folder.h"
#include "nndyno/store/text_file.h"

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

ImageFolder list_images(const Path& folder) {
  if (folder.empty()) throw bad_input("--images is needed: the folder of images");
  std::error_code error;
  if (const fs::directory_iterator first(folder, error); error) {
    throw bad_input(folder.string() + ": cannot list the images: " + error.message());
  }
  const FolderListing found = walk_folder(folder);
  ImageFolder listing;
  std::set<std::pair<std::string, std::string>> sorted;
  std::set<std::string> others;
  const auto add = [&](const Path& path, bool image) {
    const Path name = path.lexically_relative(folder);
    if (const auto hidden = hidden_part(name); hidden || !image) {
      others.insert(hidden.value_or(name));
    } else {
      sorted.emplace(sort_key(name), name);
    }
  };
  for (const Path& file : found.files) add(file, may_be_image(file));
  for (const auto& [path, cause, hides_files] : found.passed_over) {
    const Path name = path.lexically_relative(folder);
    if (!hidden_part(name) && (hides_files || (is_dangling(path) && !path.has_extension()))) {
      listing.closed.push_back(name.string() + " (" + cause + ")");
    } else {
      add(path, path.has_extension() && !fs::is_directory(path, error) && may_be_image(path));
    }
  }
  if (sorted.empty()) {
    throw bad_input(folder.string() + " holds no JPEG, PNG, WebP, TIFF or BMP image" +
                    (listing.closed.empty() ? "" : ", unless in " + listing.closed.front()));
  }
  for (const auto& [key, name] : sorted) listing.images.push_back(name);
  listing.others = {others.begin(), others.end()};
  return listing;
}

void drop_aliases(ImageFolder& listing, const Path& folder) {
  std::error_code error;
  const Path root = fs::canonical(folder, error);
  const std::set<std::string> listed(listing.images.begin(), listing.images.end());
  std::erase_if(listing.images, [&](const std::string& name) {
    const Path file = folder / name;
    if (!fs::is_symlink(file, error) || !listed.contains(fs::canonical(file, error).lexically_relative(root))) {
      return false;
    }
    listing.others.push_back(name);
    return true;
  });
}

}  // namespace nndyno
