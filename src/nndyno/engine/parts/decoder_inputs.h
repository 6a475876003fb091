#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/samples/model_samples.h"

namespace nndyno {

// What a decoder that runs alone gets for the user's samples: its inputs for the second new token, or for the first if
// it has no others or keeps its cache inside. The parts before it run in float32 on their own runtime.
class DecoderInputs {
 public:
  DecoderInputs(const Model& whole, const InputOptions& options, Device& device);

  ModelSamples& samples() { return samples_; }  // as the encoder takes them
  std::vector<Tensor> of(const std::vector<Tensor>& encoder_inputs) const;

 private:
  std::vector<Tensor> answer_of(const ModelPtr& part, const std::string& method,
                                const std::vector<Tensor>& inputs) const;

  Model whole_;
  Device& device_;
  ModelSamples samples_;
};

}  // namespace nndyno
