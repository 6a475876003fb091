#include "nndyno/samples/image/image.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/samples/image/formats.h"
#include "nndyno/store/text_file.h"

namespace nndyno {

void check_image_size(Size size) {
  constexpr std::int64_t kMostPixels = 1 << 27;
  if (size.width < 1 || size.height < 1 || std::int64_t{size.width} * size.height > kMostPixels) {
    throw bad_input(fmt::format("an image has from 1 to {} pixels, not {}x{}", kMostPixels, size.width, size.height));
  }
}

Image::Image(Size size, std::uint8_t fill) : size_(size) {
  check_image_size(size);
  bytes_.resize(offset(0, size.height) + kSlack, fill);
}

Image read_image(const Path& path) { return decode_image(path, FileBytes(path)); }

Image decode_image(const Path& path, const FileBytes& file, const WantedRegion& wanted) {
  using namespace std::string_view_literals;
  const std::string_view text = file.text();
  refuse_lfs_pointer(path, text);
  try {
    if (text.starts_with("\xFF\xD8")) return decode_jpeg(file.bytes(), wanted);
    if (text.starts_with("\x89PNG")) return decode_png(file.bytes());
    if (text.starts_with("BM")) return decode_bmp(file.bytes());
    if (text.starts_with("RIFF") && text.find("WEBP") == 8) return decode_webp(file.bytes());
    // A camera's raw file begins as a TIFF does, and its first picture is a thumbnail.
    const bool may_be_tiff = looks_like_image(path) || !path.has_extension();
    for (const std::string_view start : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
      if (may_be_tiff && text.starts_with(start)) return decode_tiff(path);
    }
    throw bad_input(text.empty() ? "the file is empty" : "not a JPEG, PNG, WebP, TIFF or BMP image; convert it to one");
  } catch (const Error& error) {
    throw bad_input(path.string() + ": " + error.what());
  }
}

Size image_size(const Path& path) {
  const FileBytes file(path);
  return file.text().starts_with("\xFF\xD8") ? jpeg_size(file.bytes()) : decode_image(path, file).size();
}

Mask read_mask(const Path& path) {
  const FileBytes file(path);
  refuse_lfs_pointer(path, file.text());
  try {
    if (!file.text().starts_with("\x89PNG")) throw bad_input("a mask must be a PNG file; convert it to one");
    return decode_png_mask(file.bytes());
  } catch (const Error& error) {
    throw bad_input(path.string() + ": " + error.what());
  }
}

bool looks_like_image(const Path& file) {
  static const std::set<std::string> kExtensions{".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp"};
  return kExtensions.contains(lowercase(file.extension().string()));
}

std::uint32_t number_at(ByteView bytes, std::size_t offset, std::size_t length, bool big_endian) {
  if (offset + length > bytes.size()) throw bad_input("the file is cut short");
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < length; ++i) {
    number = number << 8 | std::to_integer<std::uint32_t>(bytes[offset + (big_endian ? i : length - 1 - i)]);
  }
  return number;
}

}  // namespace nndyno
