#include "nndyno/runtimes/onnxruntime/options.h"

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/text.h"
#include "nndyno/os/machine.h"
#include "nndyno/runtimes/common/code.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::ort {
namespace {

constexpr const char* kFusedAccuracy = "session.qdq_matmulnbits_accuracy_level";
constexpr const char* kFastMath = "mlas.enable_gemm_fastmath_arm64_bfloat16";

const std::map<std::string, GraphOptimizationLevel> kLevels{
    {"none", ORT_DISABLE_ALL}, {"basic", ORT_ENABLE_BASIC}, {"extended", ORT_ENABLE_EXTENDED}, {"all", ORT_ENABLE_ALL}};

// The runtime ignores a key that it does not know. Those newer than our headers can be seen in its library.
void check_session_key(const Api& api, const std::string& key) {
  static const std::vector<std::string> known{NNDYNO_SESSION_KEYS};
  if (key.ends_with("_op_num_threads")) throw bad_input("give threads=N instead of " + key);
  if (std::ranges::count(known, key) > 0 || key.starts_with("ep.")) return;
  if (FileBytes(api.library().path()).text().find(key + '\0') != std::string_view::npos) return;
  const auto guess = nearest(key, known);
  throw bad_input("onnxruntime " + api.version() + " has no session key '" + key + "'" +
                  (guess ? "; did you mean '" + *guess + "'?" : ""));
}

Settings session_keys(const Api& api, const adapter::LoadRequest& request, const Provider& provider) {
  Settings keys;
  // Left alone, the CPU's provider quantises the activations when it fuses a MatMul with its weights' dequantisation.
  if (request.fp32 && provider.is_cpu()) keys[kFusedAccuracy] = "0";
  if (const auto spinning = request.flag("spinning")) {
    keys["session.intra_op.allow_spinning"] = keys["session.inter_op.allow_spinning"] = *spinning ? "1" : "0";
  }
  if (const auto denormals = request.flag("denormals")) keys["session.set_denormal_as_zero"] = *denormals ? "0" : "1";
  for (const auto& [key, value] : request.options) {
    if (key.find('.') == std::string::npos || key.starts_with("provider.")) continue;
    check_session_key(api, key);
    // The runtime compares with "1", and would take "true" for off.
    const auto flag = parse_bool(value);
    keys[key] = flag ? (*flag ? "1" : "0") : value;
  }
  return keys;
}

// A captured graph is replayed on the same addresses, which a plain run does not keep.
std::string binding_code(const Provider& provider) {
  const std::string place = provider.uses_cuda() ? "\"cuda\", " + provider.option("device_id", "0") : "\"webgpu\", 0";
  return "\n# `inputs` maps each input's name to an array. For new ones, call values[name].update_inplace(array).\n"
         "values = {name: ort.OrtValue.ortvalue_from_numpy(array, " +
         place +
         ") for name, array in inputs.items()}\n"
         "binding = session.io_binding()\n"
         "for name, value in values.items():\n"
         "    binding.bind_ortvalue_input(name, value)\n"
         "for output in session.get_outputs():\n"
         "    binding.bind_output(output.name, " +
         place +
         ")\n"
         "session.run_with_iobinding(binding)\n"
         "outputs = binding.copy_outputs_to_cpu()";
}

}  // namespace

std::vector<Choice> option_choices() {
  return {{"optimization", "graph optimisation: none, basic, extended or all (default)"},
          {"arena", "keep CPU memory in an arena (default true)"},
          {"memory_pattern", "plan memory from the first run (default true)"},
          {"parallel", "spend the threads on independent operators, not within each (default false)"},
          {"spinning", "let idle threads spin (default true)"},
          {"denormals", "compute with denormal numbers; false flushes them to zero (default true)"},
          {"custom_ops", "libraries of custom operators, with colons between"},
          {"plugin", "the library of the execution provider that is named, or a folder that holds it"},
          {"graph_capture", "on cuda, tensorrt or webgpu, record one run's work and replay it (default false)"},
          {"reshape",
           "compile for the inputs' sizes, which is the default on tensorrt, qnn and nnapi, and with graph_capture"},
          {"provider.*", "an option of the execution provider, such as provider.device_id"},
          {"session.*", "a session key, such as session.disable_prepacking"},
          {"optimization.*", "a session key, such as optimization.enable_gelu_approximation"},
          {"mlas.*", "a session key of the CPU's kernels"},
          {"ep.*", "a session key of the execution providers"}};
}

std::vector<Tunable> tunables(const Api& api) {
  std::vector<Tunable> all{
      {.accelerator = "cpu", .option = "fp32", .value = "true", .aim = Aim::rougher_speed, .quantized = true},
      {"cuda", "fp32", "true", Aim::rougher_speed},
      {"qnn", "fp32", "true", Aim::rougher_speed},
      {"cpu", "optimization", "extended"},  // which leaves out the change of layout for convolutions
      {"cpu", "denormals", "false"},
      {.accelerator = "cpu", .option = "spinning", .value = "false", .threaded = true},
      {"cpu", "arena", "false", Aim::memory},
      {"cpu", "session.disable_prepacking", "1", Aim::memory},
      {"cpu", "optimization", "basic", Aim::memory},
      {"cpu", "session.disable_prepacking", "1", Aim::start},
      {"cpu", "optimization", "basic", Aim::start}};
  if (has_bfloat16_instructions()) all.push_back({"cpu", kFastMath, "1", Aim::rougher_speed});
  for (const std::string& name : names_of(available_providers(api))) {
    if (name != "azure") all.push_back({.accelerator = name, .threaded = name == "cpu" || name == "xnnpack"});
  }
  for (const char* name : {"tensorrt", "nnapi", "qnn"}) all.push_back({name, "fp16", "true", Aim::rougher_speed});
  for (const char* name : {"cuda", "tensorrt"}) all.push_back({name, "graph_capture", "true"});
  all.push_back({"qnn", "provider.htp_performance_mode", "burst"});
  return all;
}

Options::Options(const Api& api, const adapter::LoadRequest& request)
    : api_(api),
      provider_(requested_provider(api, request)),
      threads_(request.threads),
      optimization_(request.one_of("optimization", {"none", "basic", "extended", "all"}).value_or("all")),
      arena_(request.flag("arena").value_or(true)),
      memory_pattern_(request.flag("memory_pattern").value_or(true)),
      parallel_(request.flag("parallel").value_or(false)),
      reshapes_(request.flag("reshape").value_or(provider_.needs_sizes())),
      custom_ops_(files_in_option(request, "custom_ops")),
      keys_(session_keys(api, request, provider_)) {}

void Options::fix_sizes(const std::vector<TensorInfo>& inputs) {
  if (!reshapes_) return;
  sizes_.clear();
  for (const TensorInfo& input : inputs) {
    for (std::size_t axis = 0; axis < input.dim_names.size(); ++axis) {
      std::int64_t& size = sizes_.try_emplace(input.dim_names[axis], input.shape.at(axis)).first->second;
      if (size != input.shape[axis]) size = kDynamic;  // some exporters give all their open axes one name
    }
  }
  std::erase_if(sizes_, [](const auto& entry) { return entry.first.empty() || entry.second < 0; });
}

std::string Options::cpu_precision() const {
  const auto fast = keys_.find(kFastMath);
  if (fast != keys_.end() && fast->second == "1" && has_bfloat16_instructions()) return "bfloat16";
  return "float32";
}

Settings Options::settings() const {
  const auto text = [](bool flag) { return flag ? "true" : "false"; };
  Settings settings = keys_;
  settings.insert({{"threads", std::to_string(threads_)},
                   {"optimization", optimization_},
                   {"arena", text(arena_)},
                   {"memory_pattern", text(memory_pattern_)},
                   {"parallel", text(parallel_)}});
  if (provider_.captures_graph) settings["graph_capture"] = "true";
  if (!sizes_.empty()) settings["reshape"] = "true";
  const bool fuses = provider_.is_cpu() && kLevels.at(optimization_) >= ORT_ENABLE_EXTENDED &&
                     (!keys_.contains(kFusedAccuracy) || keys_.at(kFusedAccuracy) == "4");
  if (!provider_.uses_cuda()) settings[kQuantizedProducts] = fuses ? kInt8WhereFused : kAsTheFileAsks;
  settings[kOwnThreads] = std::to_string(physical_cores());
  for (const auto& [key, value] : provider_.options) settings["provider." + key] = value;
  return settings;
}

std::string Options::python() const {
  const Settings levels{{"none", "DISABLE_ALL"}, {"basic", "ENABLE_BASIC"}, {"extended", "ENABLE_EXTENDED"}};
  std::vector<std::string> lines{"import onnxruntime as ort", "options = ort.SessionOptions()"};
  const auto add = [&](const std::string& line) { lines.push_back("options." + line); };
  add("intra_op_num_threads = " + std::to_string(threads_within_operators()));
  if (parallel_) {
    add("inter_op_num_threads = " + std::to_string(threads_));
    add("execution_mode = ort.ExecutionMode.ORT_PARALLEL");
  }
  if (levels.contains(optimization_))
    add("graph_optimization_level = ort.GraphOptimizationLevel.ORT_" + levels.at(optimization_));
  if (!arena_) add("enable_cpu_mem_arena = False");
  if (!memory_pattern_) add("enable_mem_pattern = False");
  for (const Path& library : custom_ops_) add("register_custom_ops_library(" + literal(library.string()) + ")");
  for (const auto& [key, value] : keys_) add("add_session_config_entry(" + literal(key) + ", " + literal(value) + ")");
  for (const auto& [name, size] : sizes_)
    add("add_free_dimension_override_by_name(" + literal(name) + ", " + std::to_string(size) + ")");
  const std::string binding = provider_.captures_graph ? binding_code(provider_) : "";
  std::string providers = literal(provider_.full_name);
  if (provider_.device != nullptr) {
    lines.push_back("ort.register_execution_provider_library(" + literal(provider_.name) + ", plugin_library)");
    lines.push_back("devices = [d for d in ort.get_ep_devices() if d.ep_name.lower().startswith(" +
                    literal(provider_.name) + ")]");
    add("add_provider_for_devices(devices[:1], " + dict_literal(provider_.options) + ")");
    return join(lines, "\n") + "\nsession = ort.InferenceSession(path, options)" + binding;
  }
  if (!provider_.is_cpu()) providers = "(" + providers + ", " + dict_literal(provider_.options) + ")";
  if (provider_.name == "tensorrt") providers += ", \"CUDAExecutionProvider\"";
  return join(lines, "\n") + "\nsession = ort.InferenceSession(path, options, providers=[" + providers + "])" + binding;
}

Owned<OrtSessionOptions> Options::create(Settings extra) const {
  Owned<OrtSessionOptions> owned(api_.get<OrtSessionOptions*>(api_->CreateSessionOptions), api_->ReleaseSessionOptions);
  OrtSessionOptions* const options = owned.get();
  api_.check(api_->SetIntraOpNumThreads(options, threads_within_operators()));
  api_.check(api_->SetInterOpNumThreads(options, parallel_ ? threads_ : 1));
  api_.check(api_->SetSessionExecutionMode(options, parallel_ ? ORT_PARALLEL : ORT_SEQUENTIAL));
  api_.check(api_->SetSessionGraphOptimizationLevel(options, kLevels.at(optimization_)));
  if (!arena_) api_.check(api_->DisableCpuMemArena(options));
  if (!memory_pattern_) api_.check(api_->DisableMemPattern(options));
  for (const Path& library : custom_ops_) api_.check(api_->RegisterCustomOpsLibrary_V2(options, library.c_str()));
  for (const auto& [name, size] : sizes_) api_.check(api_->AddFreeDimensionOverrideByName(options, name.c_str(), size));
  for (const auto& [key, value] : keys_) extra[key] = value;
  for (const auto& [key, value] : extra) api_.check(api_->AddSessionConfigEntry(options, key.c_str(), value.c_str()));
  append_provider(api_, provider_, options);
  return owned;
}

}  // namespace nndyno::runtimes::ort
