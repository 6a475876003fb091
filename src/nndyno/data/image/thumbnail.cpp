#include "nndyno/data/image/thumbnail.h"

#include <boost/beast/core/detail/base64.hpp>

#include <algorithm>

#include "nndyno/data/image/formats.h"
#include "nndyno/data/image/resize.h"

namespace nndyno {

std::string thumbnail_of(const Image& image) {
  namespace base64 = boost::beast::detail::base64;
  constexpr double kLongerSide = 160;
  const auto [width, height] = image.size();
  const double scale = std::min(1.0, kLongerSide / std::max(width, height));
  const auto axis = [&](int length) { return AxisPlacement{0, length, std::max(1, static_cast<int>(length * scale))}; };
  const Placement placement{axis(width), axis(height)};
  Image small({placement.x.scaled, placement.y.scaled});
  draw_scaled(image, placement, ResizeFilter::bilinear, small);

  const std::string jpeg = encode_jpeg(small);
  std::string text(base64::encoded_size(jpeg.size()), '\0');
  base64::encode(text.data(), jpeg.data(), jpeg.size());
  return text;
}

}  // namespace nndyno
