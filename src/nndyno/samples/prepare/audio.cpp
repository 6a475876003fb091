#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/protocol/decoder.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/samples/prepare/roles.h"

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

std::size_t required_wave_axis(const TensorInfo& input) {
  if (const auto axis = wave_axis(input)) return *axis;
  throw bad_input(
      fmt::format("input '{}' is {}, which is not one waveform, such as float32 1x16000; keep a Whisper's "
                  "preprocessor_config.json beside it, and for another model that takes spectrograms, give those as "
                  ".npy files",
                  input.name, type_text(input)));
}

}  // namespace

std::optional<std::size_t> wave_axis(const TensorInfo& input) {
  if (input.unknown_rank) return 1;
  const Shape& shape = input.shape;
  std::vector<std::size_t> axes;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const bool batch = i == 0 && shape.size() > 1 && (shape[0] == kDynamic || input.bounded);
    if (shape[i] != 1 && !batch) axes.push_back(i);
  }
  const bool numbers = is_float(input.dtype) || input.dtype == DType::int16 || input.quantization;
  const bool all_open = std::ranges::all_of(axes, [&](std::size_t i) { return shape[i] < 0; }) &&
                        !is_named(input, {"feature", "mel", "fbank", "spec"});
  return numbers && !axes.empty() && (axes.size() == 1 || all_open) ? std::optional(axes.back()) : std::nullopt;
}

std::optional<MelSettings> mel_for(const TensorInfo& input, const AudioConfig& config) {
  const Shape& shape = input.shape;
  if (!config.mel || shape.size() != 3 || !is_float(input.dtype) || (shape[1] >= 0 && shape[1] != config.mel->bands))
    return std::nullopt;
  MelSettings mel = *config.mel;
  if (shape[2] > 0) mel.frames = shape[2];
  return mel;
}

AudioPreparer::AudioPreparer(const AudioOptions& options, const ModelFacts& model,
                             const std::vector<TensorInfo>& inputs) {
  constexpr std::int64_t kUsualRate = 16000;
  const bool flags_decide = options.sample_rate && options.normalize &&
                            std::ranges::any_of(inputs, [](const auto& input) { return wave_axis(input).has_value(); });
  const AudioConfig config = flags_decide ? AudioConfig() : model.audio_config();
  rate_ = options.sample_rate.value_or(config.sample_rate.value_or(kUsualRate));
  normalize_ = options.normalize.value_or(config.normalize);
  require(rate_ >= 1000 && rate_ <= 384'000, "--sample-rate is in hertz, from 1000 to 384000");
  for (const TensorInfo& input : inputs) {
    if (!mel_settings_) mel_settings_ = mel_for(input, config);
  }
  if (mel_settings_) mel_.emplace(*mel_settings_);
}

std::optional<std::int64_t> AudioPreparer::room_in(const TensorInfo& input) const {
  if (mel_) return mel_settings_->window();
  const std::int64_t room = input.unknown_rank ? kDynamic : input.shape[required_wave_axis(input)];
  return room < 0 ? std::nullopt : std::optional(room);
}

Audio AudioPreparer::read(const Path& file, const TensorInfo& input) const {
  const auto room = mel_ || wave_axis(input) ? room_in(input) : 0;  // prepare() has the refusal
  return room ? Audio{AudioReader(file, rate_).read(*room + 1), rate_} : read_audio(file, rate_);
}

Prepared AudioPreparer::prepare(const Audio& audio, TensorInfo input) const {
  const std::vector<float>& samples = audio.samples;
  const std::int64_t room = room_in(input).value_or(kDynamic);
  const std::int64_t length = room < 0 ? std::ssize(samples) : std::min(room, std::ssize(samples));
  std::vector<double> wave(samples.begin(), samples.begin() + length);
  if (normalize_) normalize_wave(wave);
  if (mel_) {
    const std::vector<float> heard(wave.begin(), wave.end());
    return {.tensor = protocol::as_input(mel_->of(heard), input), .truncated = length < std::ssize(samples)};
  }
  const std::size_t axis = required_wave_axis(input);
  if (std::exchange(input.unknown_rank, false)) input.shape = {1, kDynamic};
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
  return fmt::format("one channel at {} Hz{}{}", rate_, normalize_ ? ", normalised" : "",
                     mel_ ? fmt::format(", as {} log-mel bands", mel_settings_->bands) : "");
}

}  // namespace nndyno
