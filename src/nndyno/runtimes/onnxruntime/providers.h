// Execution providers: their names, adding one to a session, and learning what it took.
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

  bool is_cpu() const { return name == "cpu"; }
  // Whether it compiles the graph into a form of its own, which an EP context can hold.
  bool compiles() const;
};

Provider requested_provider(const Api& api, const adapter::LoadRequest& request);
void append_provider(const Api& api, const Provider& provider, OrtSessionOptions* options);

struct PlacedOperator {
  std::string type;
  std::string provider;
};

// From 1.24 a session can record where it put its operators. Older releases only log it, verbosely.
inline constexpr int kRecordsPlacement = 24;
std::vector<PlacedOperator> recorded_placement(const Api& api, const OrtSession* session);
std::vector<PlacedOperator> logged_placement(const std::vector<std::string>& log);

}  // namespace nndyno::runtimes::ort
