#include "nndyno/data/image/image.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/data/image/formats.h"

namespace nndyno {

Image::Image(Size size, std::uint8_t fill) : size_(size) {
  constexpr std::int64_t kMostPixels = 1 << 27;
  if (size.width < 1 || size.height < 1 || std::int64_t{size.width} * size.height > kMostPixels) {
    throw bad_input(fmt::format("an image has from 1 to {} pixels, not {}x{}", kMostPixels, size.width, size.height));
  }
  bytes_.resize(offset(0, size.height) + kSlack, fill);
}

Image read_image(const Path& path) {
  const FileBytes file(path);
  try {
    if (file.text().starts_with("\xFF\xD8")) return decode_jpeg(file.bytes());
    if (file.text().starts_with("\x89PNG")) return decode_png(file.bytes());
    if (file.text().starts_with("BM")) return decode_bmp(file.bytes());
    throw bad_input(file.bytes().empty() ? "the file is empty" : "not a JPEG, PNG or BMP image");
  } catch (const Error& error) {
    throw bad_input(path.string() + ": " + error.what());
  }
}

bool looks_like_image(const Path& file) {
  const std::string extension = lowercase(file.extension().string());
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png" || extension == ".bmp";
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
