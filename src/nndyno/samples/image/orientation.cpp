#include <cstring>

#include "nndyno/samples/image/formats.h"

namespace nndyno {

std::uint32_t exif_orientation(ByteView exif) try {
  if (exif.size() >= 6 && std::memcmp(exif.data(), "Exif\0", 6) == 0) exif = exif.subspan(6);
  const bool big_endian = number_at(exif, 0, 1) == 'M';
  const auto number = [&](std::size_t at, std::size_t length) { return number_at(exif, at, length, big_endian); };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * 12;
    if (number(entry, 2) == 0x0112) return number(entry + 8, 2);
  }
  return 1;
} catch (const Error&) {
  return 1;
}

Image upright(Image stored, std::uint32_t orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool mirrored = orientation % 4 >= 2;
  const bool flipped = orientation % 4 == 0 || orientation % 4 == 3;
  const Size from = stored.size();
  const Size to = transposed ? Size{from.height, from.width} : from;
  Image image(to);
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) {
      const int across = mirrored ? to.width - 1 - x : x;
      const int down = flipped ? to.height - 1 - y : y;
      std::memcpy(image.at(x, y), transposed ? stored.at(down, across) : stored.at(across, down), 3);
    }
  }
  return image;
}

}  // namespace nndyno
