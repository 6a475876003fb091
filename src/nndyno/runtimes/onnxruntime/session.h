// A model's session, which several threads may run at once.
#pragma once

#include "nndyno/runtimes/onnxruntime/options.h"

namespace nndyno::runtimes::ort {

class Session {
 public:
  Session(const Api& api, const adapter::LoadRequest& request) : api_(api), load_(request), options_(api, request) {}

  void compile(const adapter::CompileRequest& request);
  OrtSession* get() const { return session_.get(); }
  InForce in_force() const;
  std::vector<OperatorTime> take_profile() const;

 private:
  OrtSession* create(const OrtSessionOptions* options, const std::optional<Path>& cached) const;
  Settings own_keys() const;
  bool reads_from_memory() const;
  std::vector<PlacedOperator> placement() const;

  const Api& api_;
  adapter::LoadRequest load_;
  Options options_;
  std::optional<std::string> cache_use_;
  std::optional<TemporaryDirectory> profile_folder_;
  Owned<OrtSession> session_{nullptr, api_->ReleaseSession};
};

}  // namespace nndyno::runtimes::ort
