#include <algorithm>
#include <cmath>

#include "nndyno/samples/image/preprocess.h"
#include "nndyno/samples/prepare/prepare.h"

namespace nndyno {
namespace {

std::vector<double> for_each_channel(const std::vector<double>& values) {
  if (values.size() != 1 && values.size() != 3) throw bad_input("--mean and --deviation take one number or three");
  return values.size() == 1 ? std::vector(3, values.front()) : values;
}

}  // namespace

Preprocess classifier_preprocess(const TensorInfo& input) {
  return preprocess_preset(image_layout(input).channels_first ? "torchvision" : "inception");
}

Preprocess adjusted(Preprocess usual, const PreprocessOptions& options) {
  Preprocess preprocess = options.preset ? preprocess_preset(*options.preset) : std::move(usual);
  preprocess.framing = options.framing.value_or(preprocess.framing);
  preprocess.crop = options.crop.value_or(preprocess.crop);
  preprocess.filter = options.filter.value_or(preprocess.filter);
  preprocess.channels = options.channels.value_or(preprocess.channels);
  preprocess.mean = for_each_channel(options.mean.value_or(preprocess.mean));
  preprocess.deviation = for_each_channel(options.deviation.value_or(preprocess.deviation));
  if (options.mean || options.deviation) preprocess.raw_bytes = false;
  if (std::isnan(preprocess.crop) || preprocess.crop < 0.01 || preprocess.crop > 1)
    throw bad_input("--crop is a share from 0.01 to 1, like 0.875");
  if (std::ranges::min(preprocess.deviation) <= 0) throw bad_input("--deviation must be more than 0");
  return preprocess;
}

}  // namespace nndyno
