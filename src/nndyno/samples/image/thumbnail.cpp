#include "nndyno/samples/image/thumbnail.h"

#include <openssl/evp.h>

#include <algorithm>

#include "nndyno/samples/image/formats.h"
#include "nndyno/samples/image/resize.h"

namespace nndyno {

std::string thumbnail_of(const Image& image) {
  constexpr double kLongerSide = 160;
  const auto [width, height] = image.size();
  const double scale = std::min(1.0, kLongerSide / std::max(width, height));
  const auto axis = [&](int length) { return AxisPlacement{0, length, std::max(1, static_cast<int>(length * scale))}; };
  const Placement placement{axis(width), axis(height)};
  Image small({placement.x.scaled, placement.y.scaled});
  draw_scaled(image, placement, ResizeFilter::bilinear, small);

  const std::string jpeg = encode_jpeg(small);
  std::string text((jpeg.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(jpeg.data()), static_cast<int>(jpeg.size())));
  return text;
}

}  // namespace nndyno
