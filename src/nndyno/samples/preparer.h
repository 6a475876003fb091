// From a sample to all of a model's inputs. Those that it does not give are generated.
#pragma once

#include "nndyno/samples/open_sizes.h"
#include "nndyno/samples/prepare/stream.h"
#include "nndyno/samples/sample.h"
#include "nndyno/samples/source/source.h"

namespace nndyno {

struct Inputs {
  std::vector<Tensor> tensors;  // in the model's order
  std::vector<Warning> warnings;
  std::vector<std::string> generated;  // the inputs that follow from no sample
  std::vector<std::string> guessed;    // those of them that no flag set
  bool truncated = false;
  std::vector<std::string> sizes;   // that were chosen where the model left them open, in words
  bool usual_image_size = false;    // neither a flag nor the model nor its files gave one
  std::optional<ImageFrame> frame;  // of its image, or the last of them
  double seconds = 0;               // of its audio, as far as the model takes it
  std::optional<Clip> clip;         // if it takes several runs; `tensors` are then the first one's
};

// The samples that were cut to fit.
class Truncations {
 public:
  void add(const SampleSource& source, std::size_t sample);
  void warn(std::vector<Warning>& warnings) const;

 private:
  std::int64_t count_ = 0;
  std::string first_;
  SampleKind kind_ = SampleKind::text;
};

class Preparer {
 public:
  // An option that names nothing in this model is an error, or with `other_models` about, a warning.
  Preparer(std::vector<TensorInfo> declared, InputOptions options, const SampleSource& source, ModelFacts model,
           bool other_models = false);

  // For one sample, even if a run takes a batch of them. Called from several threads. `seed` is added to the options'
  // own.
  Inputs make(const RawSample& sample, std::uint64_t seed = 0) const;
  bool makes_the_same_as(const Preparer& other) const;

  // These are for samples with an image.
  const TensorInfo& image_input() const;
  Region region_used(Size image) const;
  bool sizes_follow_images() const;
  Preparer with_preprocess(const Preprocess& preprocess) const;

  // These are for samples with audio.
  std::optional<std::int64_t> audio_rate() const { return audio_ ? std::optional(audio_->rate()) : std::nullopt; }
  const std::optional<Stream>& stream() const { return stream_; }

  // How many samples a run takes.
  std::int64_t batch() const { return batch_; }
  // That many as one run's inputs, each padded to the longest.
  Inputs batched(std::vector<Inputs> samples) const;

  // How it prepares text and audio; empty if there is none.
  std::string description() const;

 private:
  class Builder;
  class PieceMaker;

  Inputs make_whole(const RawSample& sample, std::uint64_t seed) const;
  Inputs make_in_pieces(const RawSample& sample, std::uint64_t seed) const;
  void plan_pieces();
  ImageFrame frame_for(Size image, TensorInfo& input) const;
  void read_model_files(const SampleSource& source);
  std::int64_t batch_for(const SampleSource& source) const;

  std::vector<TensorInfo> declared_;
  InputOptions options_;
  ModelFacts model_;
  bool other_models_;
  std::vector<TensorInfo> shaped_;
  std::int64_t batch_ = 1;
  std::int64_t images_ = 0;  // in each sample
  std::set<std::string> positives_;
  std::optional<ImageRecipe> recipe_;
  std::map<std::string, OpenSizes> open_sizes_;
  std::optional<TextPreparer> text_;
  std::optional<AudioPreparer> audio_;
  std::optional<Stream> stream_;
  std::optional<std::int64_t> window_;  // in samples, if a clip is taken in pieces
};

// Absent for arrays and images.
std::optional<std::string> preparation_text(const SampleSource& source, const Preparer& preparer);

// What to add to the message of a failure on generated inputs.
inline constexpr std::string_view kGeneratedInputsHint =
    "the inputs were generated, and the model may need others: set them with --input, --shape, --dim or --fill";

// Whether any file, shape, dimension or fill is given.
bool any_given(const InputOptions& options);

}  // namespace nndyno
