#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>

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

}  // namespace

Image decode_jpeg(ByteView file) {
  Decompressor jpeg;
  jpeg_decompress_struct& info = jpeg.info;
  jpeg.guarded([&] {
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&info, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&info, TRUE);
  });
  Image image({static_cast<int>(info.image_width), static_cast<int>(info.image_height)});
  std::vector<std::uint8_t> inks(info.num_components == 4 ? info.image_width * 4 : 0);
  info.out_color_space = inks.empty() ? JCS_RGB : JCS_CMYK;
  jpeg.guarded([&] {
    jpeg_start_decompress(&info);
    for (int y = 0; y < image.size().height; ++y) {
      JSAMPROW row = inks.empty() ? image.at(0, y) : inks.data();
      jpeg_read_scanlines(&info, &row, 1);
      inks_to_rgb(inks, image.at(0, y));
    }
  });
  return upright(std::move(image), orientation(info));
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
