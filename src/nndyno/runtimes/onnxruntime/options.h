// The user's options, checked, and turned into a session's.
#pragma once

#include "nndyno/runtimes/onnxruntime/providers.h"

namespace nndyno::runtimes::ort {

std::vector<Choice> option_choices();
std::vector<Tunable> tunables(const Api& api);

class Options {
 public:
  Options(const Api& api, const adapter::LoadRequest& request);

  const Provider& provider() const { return provider_; }
  void set_provider_options(Settings options) { provider_.options.merge(options); }
  // Gives the named dimensions their sizes in these inputs, if the option `reshape` is on.
  void fix_sizes(const std::vector<TensorInfo>& inputs);
  std::string cpu_precision() const;
  Settings settings() const;
  std::string python() const;

  // `extra` holds session keys of our own, which the user's override.
  Owned<OrtSessionOptions> create(Settings extra) const;

 private:
  // Only one pool gets the threads, so that they stay within the bound. XNNPACK has its own.
  int threads_within_operators() const { return parallel_ || provider_.name == "xnnpack" ? 1 : threads_; }

  const Api& api_;
  Provider provider_;
  int threads_;
  std::string optimization_;
  bool arena_;
  bool memory_pattern_;
  bool parallel_;
  bool reshapes_;
  std::vector<Path> custom_ops_;
  Settings keys_;
  std::map<std::string, std::int64_t> sizes_;
};

}  // namespace nndyno::runtimes::ort
