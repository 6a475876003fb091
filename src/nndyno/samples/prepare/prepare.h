// From images, text and audio to tensors.
#pragma once

#include "nndyno/result/quality.h"
#include "nndyno/samples/audio/audio.h"
#include "nndyno/samples/options.h"
#include "nndyno/samples/prepare/model_facts.h"
#include "nndyno/tokenizer/tokenizer.h"

namespace nndyno {

// A sample in one input, which may be longer than it is.
struct Prepared {
  Tensor tensor;
  std::optional<std::int64_t> length;  // before any padding
  std::vector<std::int64_t> type_ids;
  bool truncated = false;
  bool padded_first = false;
};

// image.cpp

Preprocess classifier_preprocess(const TensorInfo& input);
// Throws for values that make no sense.
Preprocess adjusted(Preprocess usual, const PreprocessOptions& options);

// text.cpp

// The place that holds it, and its file. Throws if there is none.
std::pair<std::string, Path> find_tokenizer(const std::optional<std::string>& given, const ModelFacts& model);

class TextPreparer {
 public:
  // Throws if it finds no tokeniser.
  TextPreparer(const TextOptions& options, const ModelFacts& model);

  Prepared prepare(std::span<const std::string> texts, const TensorInfo& input) const;
  std::int64_t pad_id() const { return tokenizer_->pad_id(); }
  std::string description() const;

 private:
  Path file_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  std::optional<std::size_t> asked_most_;
  SentenceConfig sentence_;
};

// audio.cpp

// The one axis of an input that can hold a wave, if it has one.
std::optional<std::size_t> wave_axis(const TensorInfo& input);

// The spectrogram that an input takes, if the model's files describe one that fits it.
std::optional<MelSettings> mel_for(const TensorInfo& input, const AudioConfig& config);

class AudioPreparer {
 public:
  AudioPreparer(const AudioOptions& options, const ModelFacts& model, const std::vector<TensorInfo>& inputs);

  // How many samples an input takes. Absent if it takes any number.
  std::optional<std::int64_t> room_in(const TensorInfo& input) const;
  // As much of the clip as it needs to fill the input, and to know if there is more.
  Audio read(const Path& file, const TensorInfo& input) const;
  Prepared prepare(const Audio& audio, TensorInfo input) const;
  std::int64_t rate() const { return rate_; }
  std::string description() const;

 private:
  std::int64_t rate_ = 0;
  bool normalize_ = false;
  std::optional<MelSettings> mel_settings_;
  std::optional<LogMel> mel_;
};

// flags.cpp

struct PreparationFlag {
  std::string name;  // without the dashes
  std::string value;
  SampleKind kind;  // for which it is

  std::string needs() const { return std::string(kind == SampleKind::images ? "an image" : name_of(kind)); }
};

// Those that the options stand for.
std::vector<PreparationFlag> preparation_flags(const InputOptions& options);

// Those that no --input has a use for.
std::vector<PreparationFlag> idle_flags(const InputOptions& options);

}  // namespace nndyno
