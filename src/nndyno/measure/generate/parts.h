// `generate` for encoders with their decoders, whose samples are the encoder's.
#pragma once

#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/timing/timed_samples.h"
#include "nndyno/measure/commands.h"

namespace nndyno {

// The samples, or a prompt as the only one.
class EncoderSamples {
 public:
  explicit EncoderSamples(const GenerateOptions& options);

  const InputOptions& inputs() const { return inputs_; }

 private:
  std::optional<TemporaryDirectory> folder_;
  InputOptions inputs_;
};

// There is a group for each job. Times are compared only within one.
void time_whole_models(Document& document, std::vector<Job>& jobs, const std::vector<std::string>& groups,
                       const GenerateOptions& options, const InputOptions& inputs, const RoundExtras& extras,
                       Device& device);

}  // namespace nndyno
