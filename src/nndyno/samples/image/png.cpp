#include <png.h>

#include <cstring>

#include "nndyno/samples/image/formats.h"

namespace nndyno {
namespace {

class Reader {
 public:
  explicit Reader(ByteView file) : unread_(file) {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, leave, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, &unread_, read);
  }
  Reader(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  // An error leaves `calls` by longjmp, so it must own nothing.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(png_jmpbuf(png)) == 0) return calls();
    throw bad_input(message_);
  }

  Size read_header() {
    guarded([&] { png_read_info(png, info); });
    const Size size{static_cast<int>(png_get_image_width(png, info)),
                    static_cast<int>(png_get_image_height(png, info))};
    check_image_size(size);
    return size;
  }

  // Once the conversions are set.
  void read_rows(std::uint8_t* out) {
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t y = 0; y < png_get_image_height(png, info); ++y) {
        png_read_row(png, out + y * png_get_rowbytes(png, info), nullptr);
      }
    }
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void leave(png_structp from, png_const_charp message) {
    static_cast<Reader*>(png_get_error_ptr(from))->message_ = message;
    png_longjmp(from, 1);
  }
  static void read(png_structp from, png_bytep out, std::size_t length) {
    ByteView& unread = *static_cast<ByteView*>(png_get_io_ptr(from));
    if (length > unread.size()) png_error(from, "the file is cut short");
    std::memcpy(out, unread.data(), length);
    unread = unread.subspan(length);
  }

  ByteView unread_;
  std::string message_;
};

}  // namespace

Image decode_png(ByteView file) {
  Reader reader(file);
  png_structp png = reader.png;
  Image image(reader.read_header());
  reader.guarded([&] {
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    reader.read_rows(image.at(0, 0));
  });
  return image;
}

Mask decode_png_mask(ByteView file) {
  Reader reader(file);
  Mask mask(reader.read_header());
  const int type = png_get_color_type(reader.png, reader.info);
  if (type == PNG_COLOR_TYPE_RGB || type == PNG_COLOR_TYPE_RGB_ALPHA) {
    throw bad_input("the mask is in RGB colours; save each pixel's class as a palette index or a grey value");
  }
  const std::size_t step = png_get_bit_depth(reader.png, reader.info) == 16 ? 2 : 1;
  std::vector<std::uint8_t> bytes(step * mask.size().width * mask.size().height);
  reader.guarded([&] {
    png_set_packing(reader.png);
    png_set_strip_alpha(reader.png);
    reader.read_rows(bytes.data());
  });
  for (std::size_t i = 0; i < bytes.size(); i += step) mask.add(step == 1 ? bytes[i] : bytes[i] << 8 | bytes[i + 1]);
  return mask;
}

}  // namespace nndyno
