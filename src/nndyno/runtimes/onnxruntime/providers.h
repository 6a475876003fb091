// Execution providers: their names, choosing one, and adding it to a session.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/onnxruntime/api.h"

namespace nndyno::runtimes::ort {

// "cuda" for CUDAExecutionProvider.
std::string short_name(std::string_view provider);

// Those in this build, the CPU first. Each one's description is its full name.
std::vector<Choice> available_providers(const Api& api);

struct Provider {
  std::string name;
  std::string full_name;
  Settings options;
  std::string precision;
  const OrtEpDevice* device = nullptr;  // of a plug-in
  bool captures_graph = false;

  std::string option(const std::string& key, const std::string& otherwise) const {
    return options.contains(key) ? options.at(key) : otherwise;
  }
  bool uses_cuda() const { return name == "cuda" || name == "tensorrt" || name == "nvtensorrtrtx"; }
  bool is_cpu() const { return name == "cpu"; }
  // What TensorRT declines goes to CUDA, on the same GPU.
  bool owns(const std::string& other) const { return other == name || (name == "tensorrt" && other == "cuda"); }
  // Whether it compiles the graph into a form of its own, which an EP context can hold.
  bool compiles() const;
  // Whether it declines a model with open sizes, or compiles for them inside a run.
  bool needs_sizes() const;
};

Provider requested_provider(const Api& api, const adapter::LoadRequest& request);
void append_provider(const Api& api, const Provider& provider, OrtSessionOptions* options);

}  // namespace nndyno::runtimes::ort
