#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "nndyno/core/records.h"
#include "nndyno/os/file.h"

namespace nndyno {

// Rows of 8-bit red, green and blue, top row first.
class Image {
 public:
  // Throws beyond 2^27 pixels.
  explicit Image(Size size, std::uint8_t fill = 0);

  Size size() const { return size_; }
  std::uint8_t* at(int x, int y) { return bytes_.data() + offset(x, y); }
  const std::uint8_t* at(int x, int y) const { return bytes_.data() + offset(x, y); }

  // Vector code may read this many bytes past the last pixel.
  static constexpr std::size_t kSlack = 64;

 private:
  std::size_t offset(int x, int y) const { return (static_cast<std::size_t>(y) * size_.width + x) * 3; }

  Size size_;
  std::vector<std::uint8_t> bytes_;
};

// JPEG, PNG, WebP, TIFF or BMP, told by content. Takes the first frame or page, turns it as its metadata says (but not
// a PNG), drops alpha, and keeps the high byte of 16 bits.
Image read_image(const Path& path);

// Whether the file's extension is that of an image.
bool looks_like_image(const Path& file);

}  // namespace nndyno
