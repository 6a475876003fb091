// A plain model, whose samples are independent of each other.
#pragma once

#include "nndyno/engine/subject.h"

namespace nndyno {

class ModelSubject final : public Subject {
 public:
  using Subject::Subject;

  // From now on its answers hold only this output. Throws if there is none.
  void keep_output(const std::string& name);
  std::optional<std::size_t> kept_output() const { return kept_; }
  // Those in its answers, as the runtime declares them.
  std::vector<TensorInfo> outputs() const;

  // Where the file leaves it open, finds out by two runs whether the model keeps state, or draws random numbers.
  void probe(const std::vector<Tensor>& inputs, bool streamed);

  // If set, it cuts each run's outputs down to what the scorer needs.
  std::function<void(std::vector<Tensor>&)> digest;

 private:
  std::vector<protocol::Inference> run(protocol::Infer& request) override;

  std::optional<std::size_t> kept_;
  bool resets_ = true;
};

}  // namespace nndyno
