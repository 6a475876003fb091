// The user's samples as one model's runs.
#pragma once

#include "nndyno/samples/preparer.h"

namespace nndyno {

// Some runs, held in memory for a timing.
struct Draw {
  std::vector<Piece> runs;             // one for each sample or batch, or for each piece of a clip
  std::vector<std::uint32_t> samples;  // those in them, in order
  std::vector<std::string> broken;     // why each that was passed over could not be read
  bool streamed = false;
  bool cut = false;  // its last clip is too long to be held whole
};

class ModelSamples {
 public:
  ModelSamples(const std::vector<TensorInfo>& declared, const InputOptions& options, const ModelFacts& model,
               bool other_models = false, const SourceOptions& how = {});

  // How many runs there are. They follow the files' order, unless they are batches or --input-count picks some.
  std::size_t size() const;
  // Throws for a broken sample. `seed` is added to the options' own.
  Inputs run(std::size_t index, std::uint64_t seed = 0);
  // The same, or each chunk if it is a stream's. Of a very long clip, the first few minutes.
  std::vector<protocol::Step> steps(std::size_t index, std::uint64_t seed = 0);
  // The runs in the order in which to time them.
  std::vector<std::uint32_t> order() const;
  // Of that run's first sample.
  SampleKey identity(std::size_t index) const {
    return source_.identity(picked_.empty() ? index : picked_[index * batch()]);
  }

  // The first runs of that order, without the broken samples. With `same_as` they are of those samples, and a broken
  // one is an error.
  Draw draw(const Draw* same_as = nullptr);

  // These are of the runs that were made so far.
  SampleRecord record() const;
  std::vector<Warning> warnings() const;
  std::optional<std::int64_t> audio_rate() const { return preparer_.audio_rate(); }
  bool generated() const { return generated_; }  // at least one input

 private:
  Inputs make(std::size_t sample, std::uint64_t seed);
  std::size_t batch() const { return preparer_.batch(); }

  SampleSource source_;
  Preparer preparer_;
  std::uint64_t seed_;
  std::vector<std::uint32_t> picked_;  // none if the runs are the samples in their order
  std::vector<bool> made_;
  std::optional<std::vector<Warning>> warnings_;
  std::optional<Preprocess> preprocess_;
  std::string sizes_;
  Truncations truncations_;
  bool generated_ = false;
};

// "WHAT (count): a, b and 7 more"
Warning counted_warning(Doubt kind, std::string_view what, std::span<const std::string> names);

// Names the notes and the like in a folder, on which no figure depends.
void warn_of_others(std::vector<Warning>& warnings, const ImageFolder& folder);

}  // namespace nndyno
