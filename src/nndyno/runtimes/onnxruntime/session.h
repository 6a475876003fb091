// A model's session, which several threads may run at once.
#pragma once

#include <mutex>

#include "nndyno/runtimes/onnxruntime/options.h"
#include "nndyno/runtimes/onnxruntime/placement.h"

namespace nndyno::runtimes::ort {

class Session {
 public:
  Session(const Api& api, const adapter::LoadRequest& request) : api_(api), load_(request), options_(api, request) {}

  void compile(const adapter::CompileRequest& request);
  OrtSession* get() const { return session_.get(); }
  const Provider& provider() const { return options_.provider(); }
  bool captures_graph() const { return provider().captures_graph; }
  // WebGPU's session has one queue of commands, which the runtime guards in a run but not in a copy.
  std::unique_lock<std::mutex> take_turn() const {
    return provider().name == "webgpu" ? std::unique_lock(queue_) : std::unique_lock<std::mutex>();
  }
  // `bound` tells whether the tensors stay on the accelerator.
  InForce in_force(bool bound) const;
  std::vector<OperatorTime> take_profile() const;

 private:
  OrtSession* create(const OrtSessionOptions* options, const std::optional<Path>& cached) const;
  void compile_with_engine_cache(const Path& folder);
  Settings own_keys() const;
  bool reads_from_memory() const;
  std::vector<PlacedOperator> placement() const;

  const Api& api_;
  adapter::LoadRequest load_;
  Options options_;
  mutable std::mutex queue_;
  std::optional<std::string> cache_use_;
  std::optional<TemporaryDirectory> profile_folder_;
  Owned<OrtSession> session_{nullptr, api_->ReleaseSession};
};

}  // namespace nndyno::runtimes::ort
