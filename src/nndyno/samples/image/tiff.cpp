#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <memory>

#include "nndyno/samples/image/formats.h"

namespace nndyno {
namespace {

class TiffFile {
 public:
  explicit TiffFile(const Path& path) {
    constexpr tmsize_t kMostTiffBytes = tmsize_t{1} << 30;
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxCumulatedMemAlloc(options.get(), kMostTiffBytes);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_first, nullptr);
    tiff_.reset(TIFFOpenExt(path.c_str(), "r", options.get()));
    if (!tiff_) throw damaged();
  }
  TiffFile(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }
  Error damaged() const { return bad_input("the TIFF file is damaged or cut short: " + error_); }

  // 0 where the file has no such tag.
  std::uint16_t tag(ttag_t name) const {
    std::uint16_t value = 0;
    TIFFGetField(get(), name, &value);
    return value;
  }

  bool premultiplied() const {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    return TIFFGetField(get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 && count > 0 &&
           kinds[0] == EXTRASAMPLE_ASSOCALPHA;
  }

 private:
  [[gnu::format(printf, 4, 0)]] static int keep_first(TIFF* /*tiff*/, void* place, const char* /*module*/,
                                                      const char* format, va_list arguments) {
    auto* kept = static_cast<std::string*>(place);
    if (kept == nullptr || !kept->empty()) return 1;
    std::array<char, 200> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    *kept = text.data();
    return 1;
  }

  std::string error_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

// libtiff's tables round 16 bits and multiply by alpha. The other formats keep the high byte, and drop alpha.
void keep_stored_values(TIFFRGBAImage& reader) {
  for (int i = 0; i < 1 << 16; ++i) {
    if (reader.Bitdepth16To8 != nullptr) reader.Bitdepth16To8[i] = static_cast<std::uint8_t>(i >> 8);
    if (reader.UaToAa != nullptr) reader.UaToAa[i] = static_cast<std::uint8_t>(i);  // by alpha, then by value
  }
}

}  // namespace

Image decode_tiff(const Path& file) {
  const TiffFile tiff(file);
  if (tiff.tag(TIFFTAG_BITSPERSAMPLE) > 8 && tiff.tag(TIFFTAG_SAMPLEFORMAT) > SAMPLEFORMAT_UINT) {
    throw bad_input("a TIFF file of floats or signed numbers has no fixed range; convert it to 8 or 16 bits");
  }
  // libtiff rounds inks down, so they are read as if they were red, green, blue and alpha.
  const bool inks = tiff.tag(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_SEPARATED && tiff.tag(TIFFTAG_SAMPLESPERPIXEL) == 4;
  if (inks) TIFFSetField(tiff.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);

  TIFFRGBAImage reader{};
  std::array<char, 1024> refusal{};
  if (TIFFRGBAImageBegin(&reader, tiff.get(), 1, refusal.data()) == 0) throw bad_input(refusal.data());
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> begun(&reader, TIFFRGBAImageEnd);
  keep_stored_values(reader);
  reader.req_orientation = reader.orientation;  // libtiff can mirror, but not turn

  const auto side = [](std::uint32_t length) {
    return static_cast<int>(std::min<std::uint32_t>(length, std::numeric_limits<int>::max()));
  };
  Image image({side(reader.width), side(reader.height)});
  std::vector<std::uint32_t> pixels(std::size_t{reader.width} * reader.height);
  if (TIFFRGBAImageGet(&reader, pixels.data(), reader.width, reader.height) == 0) throw tiff.damaged();

  const bool premultiplied = tiff.premultiplied();
  std::uint8_t* rgb = image.at(0, 0);
  for (const std::uint32_t pixel : pixels) {
    const std::uint32_t fourth = TIFFGetA(pixel);
    for (std::uint32_t value : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) {
      if (inks) value = ((255 - value) * (255 - fourth) + 127) / 255;
      if (premultiplied) value = fourth == 0 ? 0 : std::min(value * 255 / fourth, 255U);
      *rgb++ = static_cast<std::uint8_t>(value);
    }
  }
  return upright(std::move(image), reader.orientation);
}

}  // namespace nndyno
