#include "nndyno/samples/image/preprocess.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>

#include "nndyno/core/text.h"
#include "nndyno/samples/image/preprocess.h"

namespace nndyno {
namespace {

constexpr std::uint8_t kPaddingGrey = 114;

int whole(double length) { return static_cast<int>(std::clamp(length + 1e-9, 1.0, 1e9)); }

AxisPlacement cut(int image, double kept, int scaled, int input) {
  const int length = std::min(image, whole(kept));
  return {(image - length) / 2, length, scaled, (input - scaled) / 2};
}

// Halves go to the even side, as in torchvision.
AxisPlacement overhanging(int image, int scaled, int input) {
  return {0, image, scaled, -static_cast<int>(std::nearbyint((scaled - input) / 2.0))};
}

// What the input stores for each of a channel's 256 pixel values.
Bytes channel_table(const Preprocess& preprocess, const TensorInfo& input, std::size_t channel) {
  std::array<double, 256> values{};
  const bool raw = takes_raw_pixels(preprocess, input);
  for (std::size_t pixel = 0; pixel < values.size(); ++pixel) {
    double& value = values[pixel] = static_cast<double>(pixel);
    if (raw) {
      if (input.dtype == DType::int8) value -= 128;
      continue;
    }
    value = (value - preprocess.mean.at(channel)) / preprocess.deviation.at(channel);
    if (!is_integer(input.dtype)) continue;
    const auto& [scales, zero_points, axis] = *input.quantization;
    value /= scales[std::min(channel, scales.size() - 1)];
    if (!zero_points.empty()) value += static_cast<double>(zero_points[std::min(channel, zero_points.size() - 1)]);
  }
  return tensor_of_numbers({.dtype = input.dtype, .shape = {256}}, values).data;
}

// Leaves the luma of ITU-R 601 in the first channel.
void make_grey(std::span<std::uint8_t> rgb) {
  for (std::size_t i = 0; i < rgb.size(); i += 3) {
    rgb[i] = (rgb[i] * 19595 + rgb[i + 1] * 38470 + rgb[i + 2] * 7471 + 0x8000) >> 16;
  }
}

template <std::size_t kBytes>
void look_up(const std::byte* table, const std::uint8_t* pixels, std::size_t count, std::size_t step, std::byte* out) {
  for (std::size_t i = 0; i < count; ++i) std::memcpy(out + i * step * kBytes, table + pixels[i * 3] * kBytes, kBytes);
}

}  // namespace

Preprocess preprocess_preset(std::string_view name) {
  const std::vector<Preprocess> presets{
      {.preset = "inception", .framing = Framing::square, .crop = 0.875},
      {.preset = "ovic", .crop = 0.875, .raw_bytes = true},
      {.preset = "torchvision",
       .framing = Framing::cover,
       .crop = 0.875,
       .mean = {123.675, 116.28, 103.53},
       .deviation = {58.395, 57.12, 57.375}},
      {.preset = "stretch", .raw_bytes = true},
      {.preset = "letterbox", .framing = Framing::letterbox, .mean = {0, 0, 0}, .deviation = {255, 255, 255}}};
  if (name.empty()) return presets.front();
  std::vector<std::string> names;
  for (const Preprocess& preset : presets) {
    if (preset.preset == lowercase(name)) return preset;
    names.push_back(preset.preset);
  }
  throw bad_input(unknown_name("preprocessing", name, names));
}

TensorInfo with_channels(TensorInfo input, int channels) {
  Shape& shape = input.shape;
  const auto is_count = [](std::int64_t size) { return size == 1 || size == 3; };
  if (shape.size() != 4 || is_count(shape[1]) || is_count(shape[3])) return input;
  const bool named_last =
      input.dim_names.size() == 4 && lowercase(input.dim_names[3]).find("channel") != std::string::npos;
  std::int64_t& count = shape[named_last || shape[1] != kDynamic ? 3 : 1];
  if (count == kDynamic) count = channels;
  return input;
}

ImageLayout image_layout(const TensorInfo& input) {
  const Shape shape = with_channels(input, 3).shape;
  const bool one = shape.size() == 3 || (shape.size() == 4 && (shape[0] == 1 || shape[0] == kDynamic));
  if (one && (is_float(input.dtype) || is_integer(input.dtype))) {
    const auto dim = [&](int i) { return whole(static_cast<double>(shape[shape.size() - 3 + i])); };
    const auto side = [&](int i) { return shape[shape.size() - 3 + i] == kDynamic ? -1 : dim(i); };
    for (const int channels : {3, 1}) {
      if (side(2) == channels) return {{side(1), side(0)}, channels, false};
      if (side(0) == channels) return {{side(2), side(1)}, channels, true};
    }
  }
  throw bad_input(fmt::format("input '{}' is {}, which is not one image of 1 or 3 channels, such as 1x224x224x3",
                              input.name, type_text(input)));
}

TensorInfo sized_input(TensorInfo input, Size size) {
  input = with_channels(std::move(input), 3);
  const bool channels_first = image_layout(input).channels_first;
  const auto height = input.shape.end() - (channels_first ? 2 : 3);
  if (height[0] == kDynamic) height[0] = size.height;
  if (height[1] == kDynamic) height[1] = size.width;
  if (input.shape.size() == 4) input.shape[0] = 1;
  return input;
}

bool takes_raw_pixels(const Preprocess& preprocess, const TensorInfo& input) {
  if (!is_integer(input.dtype)) return false;
  const bool quantised = input.quantization && !input.quantization->scales.empty() && input.quantization->scales[0] > 0;
  return !quantised || (preprocess.raw_bytes && element_size(input.dtype) == 1);
}

Placement place_image(Size image, Size input, const Preprocess& preprocess) {
  double width = image.width * preprocess.crop;
  double height = image.height * preprocess.crop;
  Size scaled = input;
  if (preprocess.framing == Framing::cover) {
    const double zoom = std::max(std::round(input.width / preprocess.crop) / image.width,
                                 std::round(input.height / preprocess.crop) / image.height);
    return {overhanging(image.width, whole(image.width * zoom), input.width),
            overhanging(image.height, whole(image.height * zoom), input.height)};
  }
  if (preprocess.framing == Framing::square) {
    width = std::min(width, height * input.width / input.height);
    height = width * input.height / input.width;
  } else if (preprocess.framing == Framing::letterbox) {
    const double zoom = std::min(input.width / width, input.height / height);
    scaled = {whole(std::nearbyint(width * zoom)), whole(std::nearbyint(height * zoom))};
  }
  return {cut(image.width, width, scaled.width, input.width), cut(image.height, height, scaled.height, input.height)};
}

Tensor image_tensor(const Image& image, const Placement& placement, const Preprocess& preprocess,
                    const TensorInfo& input) {
  Tensor tensor{input, {}};
  const auto [size, channels, channels_first] = image_layout(tensor.info);
  Image canvas(size, kPaddingGrey);
  draw_scaled(image, placement, preprocess.filter, canvas);
  const std::size_t pixels = static_cast<std::size_t>(size.width) * size.height;
  if (channels == 1) make_grey({canvas.at(0, 0), pixels * 3});

  tensor.data.resize(byte_size(tensor.info));
  const std::size_t bytes = element_size(input.dtype);
  const auto store = bytes == 1 ? look_up<1> : bytes == 2 ? look_up<2> : bytes == 4 ? look_up<4> : look_up<8>;
  for (int channel = 0; channel < channels; ++channel) {
    const int source = preprocess.channels == ChannelOrder::bgr ? channels - 1 - channel : channel;
    store(channel_table(preprocess, input, channel).data(), canvas.at(0, 0) + source, pixels,
          channels_first ? 1 : channels, tensor.data.data() + channel * (channels_first ? pixels : 1) * bytes);
  }
  return tensor;
}

}  // namespace nndyno
