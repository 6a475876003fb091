#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/samples/prepare/prepare.h"

namespace nndyno {
namespace {

// As Wav2Vec 2.0's feature extractor does.
void normalize_wave(std::vector<double>& wave) {
  const auto count = static_cast<double>(wave.size());
  const double mean = std::reduce(wave.begin(), wave.end()) / count;
  for (double& value : wave) value -= mean;
  const double deviation = std::sqrt(std::inner_product(wave.begin(), wave.end(), wave.begin(), 0.0) / count + 1e-7);
  for (double& value : wave) value /= deviation;
}

// The one axis that can hold a wave.
std::size_t wave_axis(const TensorInfo& input) {
  const Shape& shape = input.shape;
  std::vector<std::size_t> axes;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const bool batch = i == 0 && shape.size() > 1 && (shape[0] == kDynamic || input.bounded);
    if (shape[i] != 1 && !batch) axes.push_back(i);
  }
  const bool numbers = is_float(input.dtype) || input.dtype == DType::int16 || input.quantization;
  if (numbers &&
      (axes.size() == 1 || (!axes.empty() && std::ranges::all_of(axes, [&](std::size_t i) { return shape[i] < 0; }))))
    return axes.back();
  throw bad_input(
      fmt::format("input '{}' is {}, which is not one waveform, such as float32 1x16000; for a model that "
                  "takes spectrograms, give those as .npy files",
                  input.name, type_text(input)));
}

}  // namespace

AudioPreparer::AudioPreparer(const AudioOptions& options, const ModelFacts& model) {
  constexpr std::int64_t kUsualRate = 16000;
  const AudioConfig config = options.sample_rate && options.normalize ? AudioConfig() : model.audio_config();
  rate_ = options.sample_rate.value_or(config.sample_rate.value_or(kUsualRate));
  normalize_ = options.normalize.value_or(config.normalize);
  require(rate_ >= 1000 && rate_ <= 384'000, "--sample-rate is in hertz, from 1000 to 384000");
}

Prepared AudioPreparer::prepare(const Audio& audio, TensorInfo input) const {
  if (std::exchange(input.unknown_rank, false)) input.shape = {1, kDynamic};
  const std::size_t axis = wave_axis(input);
  const std::vector<float> samples = audio.rate == rate_ ? audio.samples : resampled(audio, rate_).samples;
  if (samples.empty()) throw bad_input("it is shorter than one sample at that rate");
  const std::int64_t room = input.shape[axis];
  const std::int64_t length = room < 0 ? std::ssize(samples) : std::min(room, std::ssize(samples));
  std::vector<double> wave(samples.begin(), samples.begin() + length);
  if (normalize_) normalize_wave(wave);
  if (room >= 0 && !std::exchange(input.bounded, false)) wave.resize(room);
  std::ranges::fill(input.shape, 1);
  input.shape[axis] = std::ssize(wave);
  if (is_integer(input.dtype)) {
    const Quantization steps = input.quantization.value_or(Quantization{{1.0F / 32768}});
    const double zero = steps.zero_points.empty() ? 0 : static_cast<double>(steps.zero_points.front());
    for (double& value : wave) value = value / steps.scales.at(0) + zero;
  }
  return {tensor_of_numbers(std::move(input), wave), length, {}, length < std::ssize(samples)};
}

std::string AudioPreparer::description() const {
  return fmt::format("one channel at {} Hz{}", rate_, normalize_ ? ", normalised" : "");
}

}  // namespace nndyno
