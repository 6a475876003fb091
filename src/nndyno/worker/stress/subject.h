#pragma once

#include "nndyno/worker/language/decoding.h"

namespace nndyno::worker {

// What a stress test runs: a compiled model, or whole generations of a language model. Those take a prompt and then
// the last few tokens one at a time, and give each step's logits.
class Subject {
 public:
  Subject(std::unique_ptr<LoadedModel> model, const protocol::StressJob& workload);

  std::vector<TensorInfo> inputs() { return decoding_ ? std::vector{tokens_.info} : model_->inputs(); }
  void reset();
  void write_inputs(const adapter::TensorViews& inputs, std::span<const protocol::Carry> carry);
  void run();
  const std::vector<Tensor>& read_outputs() { return decoding_ ? logits_ : model_->read_outputs(); }

 private:
  std::unique_ptr<LoadedModel> model_;
  std::optional<Decoding> decoding_;
  Tensor tokens_;
  std::vector<Tensor> logits_;
};

}  // namespace nndyno::worker
