#include "nndyno/runtimes/onnxruntime/session.h"

#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/onnxruntime/hardware.h"
#include "nndyno/runtimes/onnxruntime/profile.h"

namespace nndyno::runtimes::ort {

void Session::compile(const adapter::CompileRequest& request) {
  if (!request.inputs.empty()) options_.fix_sizes(request.inputs);
  if (request.cache_dir && provider().name == "tensorrt") return compile_with_engine_cache(*request.cache_dir);
  if (request.cache_dir && provider().name == "nnapi")
    throw Error(ErrorKind::unsupported, "nnapi compiles its nodes, and the runtime cannot save them");
  if (request.profile && captures_graph())
    throw Error(ErrorKind::unsupported, "the profiler does not see into a captured graph; leave graph_capture out");
  const auto cache = request.cache_dir ? std::optional(Path(*request.cache_dir) / "model.onnx") : std::nullopt;
  const bool cached = cache && std::filesystem::exists(*cache);
  const bool saves = cache && !cached;
  const bool as_context = provider().compiles();
  if (cache && load_.format == "ort") throw Error(ErrorKind::unsupported, "a .ort file is already optimised");

  Settings keys = own_keys();
  if (cached) keys.erase("session.model_external_initializers_file_folder_path");
  if (saves && as_context) keys.insert({{"ep.context_enable", "1"}, {"ep.context_file_path", *cache}});
  if (saves && !as_context) keys["session.optimized_model_external_initializers_file_name"] = "model.data";
  const auto options = options_.create(keys);
  if (saves && !as_context) api_.check(api_->SetOptimizedModelFilePath(options.get(), cache->c_str()));
  if (cached) api_.check(api_->SetSessionGraphOptimizationLevel(options.get(), ORT_DISABLE_ALL));
  if (request.profile) {
    api_.check(api_->EnableProfiling(options.get(), (profile_folder_.emplace().path() / "trace").c_str()));
  }
  session_.reset(create(options.get(), cached ? cache : std::nullopt));
  if (cache) cache_use_ = cached ? "loaded" : "saved";
}

// A model with TensorRT's nodes in it cannot be saved, but their engines can.
void Session::compile_with_engine_cache(const Path& folder) {
  cache_use_ = std::filesystem::is_empty(folder) ? "saved" : "loaded";
  options_.set_provider_options({{"trt_engine_cache_enable", "1"}, {"trt_engine_cache_path", folder}});
  compile({});
}

// Before 1.22, a model in memory cannot be told where its external data is.
bool Session::reads_from_memory() const { return !load_.mmap && api_.since(22); }

Settings Session::own_keys() const {
  Settings keys{{"session.load_model_format", load_.format == "ort" ? "ORT" : "ONNX"}};  // or it goes by the name
  if (reads_from_memory()) {
    keys["session.model_external_initializers_file_folder_path"] = std::filesystem::absolute(load_.path).parent_path();
  }
  if (!options_.provider().is_cpu()) keys["session.record_ep_graph_assignment_info"] = "1";
  return keys;
}

OrtSession* Session::create(const OrtSessionOptions* options, const std::optional<Path>& cached) const {
  if (cached || !reads_from_memory()) {
    return api_.get<OrtSession*>(api_->CreateSession, api_.environment(), cached.value_or(load_.path).c_str(), options);
  }
  return api_.get<OrtSession*>(api_->CreateSessionFromArray, api_.environment(), load_.bytes.data(), load_.bytes.size(),
                               options);
}

std::vector<PlacedOperator> Session::placement() const {
  if (api_.since(kRecordsPlacement)) return recorded_placement(api_, get());
  LogReader log;
  const auto options = options_.create(own_keys());
  api_.check(api_->SetSessionLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_VERBOSE));
  api_->ReleaseSession(create(options.get(), std::nullopt));
  return logged_placement(log.messages);
}

InForce Session::in_force(bool bound) const {
  const Provider& provider = options_.provider();
  InForce in_force{.accelerator = provider.name,
                   .precision = provider.precision,
                   .settings = options_.settings(),
                   .code = options_.python()};
  if (cache_use_) in_force.settings["cache"] = *cache_use_;
  if (provider.is_cpu()) {
    in_force.precision = options_.cpu_precision();
    in_force.delegation = Delegation::full;
    return in_force;
  }
  const auto placed = placement();
  const auto taken =
      std::ranges::count_if(placed, [&](const PlacedOperator& one) { return provider.owns(one.provider); });
  if (taken > 0 || placed.empty()) add_hardware(api_, provider, bound, in_force);
  if (placed.empty()) return in_force;
  in_force.operators = std::ssize(placed);
  in_force.delegated_operators = taken;
  in_force.delegation = delegation_of(taken > 0, taken < std::ssize(placed));
  for (const auto& [type, ran_on] : placed) {
    if (!provider.owns(ran_on) && !type.empty()) in_force.left_behind.push_back(type);
  }
  if (taken == 0) {
    in_force.accelerator = "cpu";
    in_force.precision = options_.cpu_precision();
  }
  return in_force;
}

std::vector<OperatorTime> Session::take_profile() const {
  if (!profile_folder_) throw bad_input("the model was not compiled for profiling");
  auto times = read_profile(api_.take(api_.get<char*>(api_->SessionEndProfiling, get(), api_.allocator())));
  std::filesystem::remove_all(profile_folder_->path());  // now, since a worker is killed and runs no destructor
  return times;
}

}  // namespace nndyno::runtimes::ort
