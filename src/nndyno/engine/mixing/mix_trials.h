// Runs the mixes of a quantised model and its float original on samples, on several cores at once.
#pragma once

#include <deque>

#include "nndyno/engine/mixing/float_search.h"
#include "nndyno/engine/scratch_model.h"
#include "nndyno/engine/session.h"

namespace nndyno {

// Throws bad_input, with the cause, unless the first model's layers can be put into the second.
std::unique_ptr<Mixer> open_mixer(const Model& reference, const Model& quantized);

// A sample, and those of the float model's outputs that count.
struct MixSample {
  std::int64_t number = 0;  // for messages
  std::vector<Tensor> inputs;
  std::vector<Tensor> expected;
  bool logits = false;  // of the next token
};

// The error is that of `eval --task agree`, or for logits the root of its `kl`. A trial on all the examples runs the
// whole mix. One on fewer begins from tensors that were kept from a mix like it, where it can.
class MixTrials final : public MixErrors {
 public:
  MixTrials(const Mixer& mixer, const Model& reference, Job quantized, std::span<const MixSample> examples,
            Device& device);

  std::vector<double> of_each(const std::vector<LayerSet>& mixes, std::size_t samples, const LayerSet& near) override;

  // How many mixes were run.
  std::int64_t count() const { return std::ssize(errors_); }

  // The mix with its weights inside it, if the models have theirs so. It lasts until the next trial.
  Model write(const LayerSet& mix) { return write(lanes_.front(), mix, {}); }

  // Ends the workers, to free their memory until the next trial.
  void rest();

 private:
  struct Lane {
    ScratchModel scratch;
    std::optional<RuntimeWorker> woken;
    Job job;
    std::optional<Session> session;
  };

  // Some of a mix's examples.
  struct Trial {
    const LayerSet* mix = nullptr;
    std::span<double> errors;
    std::size_t first = 0;
  };

  Model write(Lane& lane, const LayerSet& mix, const MixCut& cut) const;
  void wake(Lane& lane);
  void load(Lane& lane, const LayerSet& mix, const MixCut& cut) const;
  std::vector<const Tensor*> feed_for(const std::vector<TensorInfo>& declared, std::size_t example) const;
  std::vector<Tensor> run(Lane& lane, std::size_t example) const;
  void run_in_lanes(const std::vector<Trial>& trials, const MixCut& cut);
  void measure(const std::vector<LayerSet>& mixes, std::size_t samples);
  void keep_tensors_of(const LayerSet& mix);
  void forget_tensors();

  const Mixer& mixer_;
  const Model& reference_;
  Job quantized_;
  std::span<const MixSample> examples_;
  Device& device_;
  std::deque<Lane> lanes_;
  std::map<LayerSet, std::vector<double>> errors_;

  MixCut shortcut_;
  std::vector<std::vector<Tensor>> kept_;  // for each of the first examples
  bool keeps_tensors_ = true;
};

}  // namespace nndyno
