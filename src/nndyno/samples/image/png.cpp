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
  reader.guarded([&] { png_read_info(png, reader.info); });
  Image image({static_cast<int>(png_get_image_width(png, reader.info)),
               static_cast<int>(png_get_image_height(png, reader.info))});
  reader.guarded([&] {
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, reader.info);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < image.size().height; ++y) png_read_row(png, image.at(0, y), nullptr);
    }
  });
  return image;
}

}  // namespace nndyno
