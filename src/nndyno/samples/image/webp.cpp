#include <webp/demux.h>

#include <cstring>
#include <memory>

#include "nndyno/samples/image/formats.h"

namespace nndyno {
namespace {

std::uint32_t webp_orientation(const WebPDemuxer* file) {
  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(file, "EXIF", 1, &exif) == 0) return 1;
  const std::uint32_t orientation = exif_orientation(std::as_bytes(std::span(exif.chunk.bytes, exif.chunk.size)));
  WebPDemuxReleaseChunkIterator(&exif);
  return orientation;
}

}  // namespace

// The decoder for animations reads still pictures too.
Image decode_webp(ByteView file) {
  const auto damaged = [] { return bad_input("the WebP file is damaged or cut short"); };
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
  Size size;
  if (WebPGetInfo(data.bytes, data.size, &size.width, &size.height) == 0) throw damaged();
  Image image(size);  // refuses too large a one before the decoder makes room for it

  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(WebPAnimDecoderNew(&data, nullptr),
                                                                                   WebPAnimDecoderDelete);
  WebPAnimInfo canvas{};
  std::uint8_t* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &canvas) == 0 ||
      size != Size{static_cast<int>(canvas.canvas_width), static_cast<int>(canvas.canvas_height)} ||
      WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0) {
    throw damaged();
  }
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x, rgba += 4) std::memcpy(image.at(x, y), rgba, 3);
  }
  return upright(std::move(image), webp_orientation(WebPAnimDecoderGetDemuxer(decoder.get())));
}

}  // namespace nndyno
