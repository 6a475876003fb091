#pragma once

#include "nndyno/result/document.h"
#include "nndyno/samples/audio/audio.h"
#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {

// An output that is a waveform.
struct MadeAudio {
  std::size_t output = 0;
  std::optional<std::int64_t> rate;  // absent if nothing tells
};

// By a run's inputs and outputs. `heard_rate` is that of the audio that the model was given, if it was given any.
std::optional<MadeAudio> made_audio(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>& outputs,
                                    const AudioOptions& options, const ModelFacts& model,
                                    std::optional<std::int64_t> heard_rate);

Audio audio_in(const Tensor& wave, std::int64_t rate);

Warning unknown_rate_warning(const TensorInfo& output);

}  // namespace nndyno
