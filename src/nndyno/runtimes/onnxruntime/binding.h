// Inputs and outputs that stay in an accelerator's memory, so that a run copies none of them.
#pragma once

#include "nndyno/runtimes/onnxruntime/session.h"

namespace nndyno::runtimes::ort {

class Binding {
 public:
  // Null if the provider takes the host's tensors, or if the runtime cannot copy all of the model's to its memory.
  static std::unique_ptr<Binding> of(const Api& api, const Session& session);

  void write_inputs(adapter::Inputs inputs);
  // The next run allocates that output. Otherwise it writes over the last run's.
  void release_output(std::size_t index);
  void run();
  void read_outputs(const NndynoSink& sink) const;

  bool all_on_accelerator() const;

 private:
  struct Port {
    TensorInfo info;
    const OrtMemoryInfo* memory;
  };

  Binding(const Api& api, const Session& session);

  bool on_host(const OrtMemoryInfo* memory) const;
  OrtAllocator* allocator_for(const OrtMemoryInfo* memory);
  void copy(const OrtValue* from, OrtValue* to) const;
  void wait() const;

  const Api& api_;
  const Session& session_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<std::pair<const OrtMemoryInfo*, Owned<OrtAllocator>>> allocators_;
  std::vector<Owned<OrtValue>> values_;                 // of the inputs
  Owned<OrtValue> token_{nullptr, api_->ReleaseValue};  // one number on the accelerator
  Owned<OrtValue> token_on_host_{nullptr, api_->ReleaseValue};
  Owned<OrtIoBinding> binding_{nullptr, api_->ReleaseIoBinding};
};

}  // namespace nndyno::runtimes::ort
