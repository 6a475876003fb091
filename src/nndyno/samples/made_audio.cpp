#include "nndyno/samples/made_audio.h"

#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/audio/limits.h"
#include "nndyno/samples/prepare/config.h"

namespace nndyno {
namespace {

bool could_be_wave(const TensorInfo& tensor) {
  constexpr std::int64_t kFewestSamples = 64;
  const Shape& shape = tensor.shape;
  return (is_float(tensor.dtype) || tensor.dtype == DType::int16 || tensor.quantization) && !shape.empty() &&
         std::ranges::count(shape, 1) + 1 == std::ssize(shape) && std::ranges::max(shape) >= kFewestSamples;
}

bool is_named_wave(const TensorInfo& output) {
  static const std::set<std::string> kNames{"audio",    "waveform",       "wav",          "wave",         "speech",
                                            "enhanced", "enhanced_audio", "audio_values", "output_audio", "audio_out"};
  return kNames.contains(lowercase(output.name));
}

std::optional<std::int64_t> stated_rate(const ModelFacts& model) {
  constexpr std::int64_t kKokoroRate = 24000;
  if (model.model_type() == "style_text_to_speech_2") return kKokoroRate;
  return model.count("config.json", "sampling_rate");
}

}  // namespace

std::optional<MadeAudio> made_audio(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>& outputs,
                                    const AudioOptions& options, const ModelFacts& model,
                                    std::optional<std::int64_t> heard_rate) {
  std::optional<std::int64_t> rate = options.output_rate;
  require(is_sample_rate(rate.value_or(16000)), "--output-rate: " + sample_rate_refusal(rate.value_or(0)));
  if (!rate && find_by_name({"scales"}, inputs))  // one of Piper's voices
    rate = Config(model.find(model.file_name + ".json")).part("audio").get<std::int64_t>("sample_rate");
  std::optional<MadeAudio> found;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!could_be_wave(outputs[i])) continue;
    if (is_named_wave(outputs[i]))
      return MadeAudio{i, rate ? rate : stated_rate(model) ? stated_rate(model) : heard_rate};
    const auto as_long = [&](const TensorInfo& input) {
      return could_be_wave(input) && element_count(input.shape) == element_count(outputs[i].shape);
    };
    if (!found && (rate || (heard_rate && std::ranges::any_of(inputs, as_long)))) found = {i, rate ? rate : heard_rate};
  }
  require(found || !options.output_rate, "--output-rate: no output is a waveform");
  return found;
}

Audio audio_in(const Tensor& wave, std::int64_t rate) {
  const double scale = wave.info.dtype == DType::int16 && !wave.info.quantization ? 1.0 / 32768 : 1;
  Audio audio{.rate = rate};
  for (const double value : real_values(wave)) audio.samples.push_back(static_cast<float>(value * scale));
  return audio;
}

Warning unknown_rate_warning(const TensorInfo& output) {
  return {Doubt::unknown_rate, "output '" + output.name +
                                   "' is audio, and no file gives its rate, so there is no real-time factor; give "
                                   "--output-rate"};
}

}  // namespace nndyno
