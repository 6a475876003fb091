#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "nndyno/samples/image/formats.h"

namespace nndyno {
namespace {

class Decompressor {
 public:
  Decompressor() {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = leave;
    // Harmless oddities are common. Missing data is not one: the library would paint it grey.
    errors_.emit_message = [](j_common_ptr common, int) {
      if (common->err->msg_code == JWRN_JPEG_EOF || common->err->msg_code == JWRN_HIT_MARKER) leave(common);
    };
  }
  Decompressor(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info); }

  // An error leaves `calls` by longjmp, so it must own nothing.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(landing_) == 0) return calls();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info), message.data());
    throw bad_input(message.data());
  }

  // As it is stored.
  Size read_header(ByteView file) {
    guarded([&] {
      jpeg_create_decompress(&info);
      jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
      jpeg_save_markers(&info, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&info, TRUE);
    });
    return {static_cast<int>(info.image_width), static_cast<int>(info.image_height)};
  }

  jpeg_decompress_struct info{};

 private:
  static void leave(j_common_ptr common) { std::longjmp(static_cast<Decompressor*>(common->client_data)->landing_, 1); }

  jpeg_error_mgr errors_{};
  std::jmp_buf landing_{};
};

std::uint32_t orientation(const jpeg_decompress_struct& info) {
  for (auto* marker = info.marker_list; marker != nullptr; marker = marker->next) {
    if (marker->data_length < 8 || std::memcmp(marker->data, "Exif\0", 6) != 0) continue;
    return exif_orientation(std::as_bytes(std::span(marker->data, marker->data_length)));
  }
  return 1;
}

// JPEG files hold their inks inverted, as Adobe's programs write them.
void inks_to_rgb(std::span<const std::uint8_t> inks, std::uint8_t* rgb) {
  for (std::size_t i = 0; i < inks.size(); i += 4) {
    for (std::size_t channel = 0; channel < 3; ++channel) *rgb++ = (inks[i + channel] * inks[i + 3] + 127) / 255;
  }
}

// Colour that is stored at a lower resolution is blended with its neighbours, which a cut edge lacks.
Region with_margin(Region region, Size size, const jpeg_decompress_struct& info) {
  const int across = info.max_h_samp_factor > 1 ? info.max_h_samp_factor * DCTSIZE : 0;
  const int down = info.max_v_samp_factor > 1 ? info.max_v_samp_factor * DCTSIZE : 0;
  return {std::max(0, region.left - across), std::max(0, region.top - down),
          std::min(size.width, region.right + across), std::min(size.height, region.bottom + down)};
}

// Outside the region, the data is unpacked but not turned into pixels.
void read_region(jpeg_decompress_struct& info, Region region, Image& image) {
  JDIMENSION left = region.left;
  JDIMENSION width = region.right - region.left;
  jpeg_crop_scanline(&info, &left, &width);
  const auto read_up_to = [&](int end) {
    while (std::cmp_less(info.output_scanline, end)) {
      JSAMPROW row = image.at(static_cast<int>(left), static_cast<int>(info.output_scanline));
      jpeg_read_scanlines(&info, &row, 1);
    }
  };
  // The library's skipping has had faults where rows share their colour.
  const bool skips = info.max_v_samp_factor == 1;
  if (skips && region.top > 0) jpeg_skip_scanlines(&info, region.top);
  read_up_to(region.bottom);
  // The last row is always read, or damage further down would go unseen.
  const int height = image.size().height;
  if (skips && region.bottom < height - 1) jpeg_skip_scanlines(&info, height - 1 - region.bottom);
  read_up_to(height);
}

}  // namespace

Image decode_jpeg(ByteView file, const WantedRegion& wanted) {
  Decompressor jpeg;
  jpeg_decompress_struct& info = jpeg.info;
  const Size size = jpeg.read_header(file);
  Image image(size);
  std::vector<std::uint8_t> inks(info.num_components == 4 ? info.image_width * 4 : 0);
  info.out_color_space = inks.empty() ? JCS_RGB : JCS_CMYK;
  std::optional<Region> region;
  if (wanted && inks.empty() && orientation(info) == 1 && jpeg_has_multiple_scans(&info) == FALSE &&
      info.arith_code == FALSE) {
    region = with_margin(wanted(size), size, info);
  }
  jpeg.guarded([&] {
    jpeg_start_decompress(&info);
    if (region) return read_region(info, *region, image);
    for (int y = 0; y < size.height; ++y) {
      JSAMPROW row = inks.empty() ? image.at(0, y) : inks.data();
      jpeg_read_scanlines(&info, &row, 1);
      inks_to_rgb(inks, image.at(0, y));
    }
  });
  return upright(std::move(image), orientation(info));
}

Size jpeg_size(ByteView file) {
  Decompressor jpeg;
  const Size stored = jpeg.read_header(file);
  const std::uint32_t turn = orientation(jpeg.info);
  return turn >= 5 && turn <= 8 ? Size{stored.height, stored.width} : stored;
}

std::string encode_jpeg(Image& image) {
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &bytes, &size);
  info.image_width = image.size().width;
  info.image_height = image.size().height;
  info.input_components = 3;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < image.size().height; ++y) {
    JSAMPROW row = image.at(0, y);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string file(reinterpret_cast<const char*>(bytes), size);
  std::free(bytes);
  return file;
}

}  // namespace nndyno
