#pragma once

#include "nndyno/samples/image/mask.h"
#include "nndyno/samples/image/partial.h"

namespace nndyno {

Image decode_jpeg(ByteView file, const WantedRegion& wanted = {});
Image decode_png(ByteView file);
Image decode_bmp(ByteView file);
Image decode_webp(ByteView file);
Image decode_tiff(const Path& file);

Size jpeg_size(ByteView file);
Mask decode_png_mask(ByteView file);

// Throws beyond the limit on pixels.
void check_image_size(Size size);

// From 1 to 8. Damaged metadata does not spoil a picture, and gives 1.
std::uint32_t exif_orientation(ByteView exif);
Image upright(Image stored, std::uint32_t orientation);

std::string encode_jpeg(Image& image);

// The unsigned number in `length` bytes at `offset`; throws if they lie past the end.
std::uint32_t number_at(ByteView bytes, std::size_t offset, std::size_t length, bool big_endian = false);

}  // namespace nndyno
