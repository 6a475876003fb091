#include "nndyno/runtimes/litert/accelerator.h"

#include <iomanip>
#include <sstream>

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::litert {
namespace {

// Giving flags replaces the default ones, which turn on signed and unsigned 8-bit operators.
constexpr int kXnnpackFloat16 = 1 | 2 | 4;

std::string cpu_options(const Accelerator& accelerator) {
  std::ostringstream toml;
  // What a GPU or an NPU leaves goes to the built-in kernels, where the profiler can name it.
  const std::string mode = accelerator.name == "xnnpack" ? "delegate" : accelerator.name;
  toml << "kernel_mode = " << std::quoted(accelerator.hardware() == c::cpu ? mode : "builtin") << '\n';
  toml << "num_threads = " << accelerator.threads << '\n';
  if (accelerator.name != "xnnpack") return toml.str();
  if (accelerator.fp16) toml << "flags = " << kXnnpackFloat16 << '\n';
  if (accelerator.cache_dir) toml << "weight_cache_file_path = \"" << *accelerator.cache_dir << "/weights.xnnpack\"\n";
  return toml.str();
}

std::string gpu_options(const Accelerator& accelerator) {
  std::ostringstream toml;
  if (accelerator.fp32) toml << "precision = 2\n";  // the default is float16, on a GPU that has it
  toml << "benchmark_mode = true\n";                // which waits for the GPU
  if (accelerator.cache_dir) {
    toml << "serialization_dir = \"" << *accelerator.cache_dir << "\"\n";
    toml << "model_cache_key = \"model\"\nserialize_program_cache = true\n";
  }
  return toml.str();
}

// The TOML for each vendor.
Settings vendors_options(const Accelerator& accelerator) {
  Settings tables;
  for (const auto& [key, value] : accelerator.vendor_options) {
    const bool bare = parse_integer(value) || value == "true" || value == "false";
    const auto dot = key.find('.');
    tables[key.substr(0, dot)] += key.substr(dot + 1) + " = " + (bare ? value : '"' + value + '"') + '\n';
  }
  return tables;
}

// The folder of the plug-in's library of this kind, or nothing.
std::string plugin_folder(const std::vector<Path>& plugins, std::string_view prefix) {
  for (const Path& plugin : plugins) {
    if (plugin.filename().string().starts_with(prefix)) return plugin.parent_path();
    if (const auto library = library_below(plugin, prefix)) return library->parent_path();
  }
  return "";
}

}  // namespace

std::vector<Choice> accelerator_choices() {
  return {{"xnnpack", "the CPU, through XNNPACK"},
          {"builtin", "the CPU, with TFLite's optimised kernels"},
          {"reference", "the CPU, with TFLite's reference kernels"},
          {"gpu", "the GPU accelerator in or beside the library"},
          {"npu", "a vendor's accelerator, given by the option plugin"}};
}

std::vector<Tunable> tunables() {
  return {{.accelerator = "xnnpack", .threaded = true},
          {.accelerator = "builtin", .threaded = true},
          {.accelerator = "gpu"},
          {"xnnpack", "fp16", "true", Aim::rougher_speed},
          {"gpu", "fp32", "true", Aim::rougher_speed}};
}

std::optional<std::string> python_for(const Accelerator& accelerator) {
  if (accelerator.name == "npu") return std::nullopt;
  const bool gpu = accelerator.name == "gpu";
  std::ostringstream code;
  code << "from ai_edge_litert.compiled_model import CompiledModel\n"
       << "from ai_edge_litert.options import CpuKernelMode, HardwareAccelerator, Options\n"
       << "options = Options(HardwareAccelerator.CPU" << (gpu ? " | HardwareAccelerator.GPU" : "") << ")\n"
       << "options.cpu_options.num_threads = " << accelerator.threads << '\n'
       << "options.cpu_options.kernel_mode = CpuKernelMode."
       << (accelerator.name == "xnnpack"     ? "XNNPACK"
           : accelerator.name == "reference" ? "REFERENCE"
                                             : "BUILTIN")
       << '\n';
  if (gpu && accelerator.fp32) code << "options.gpu_options.enforce_f32 = True\n";
  if (accelerator.name == "xnnpack" && accelerator.fp16)
    code << "options.cpu_options.xnnpack_flags = " << kXnnpackFloat16 << '\n';
  code << "compiled = CompiledModel.from_file(path, options=options)";
  return code.str();
}

Accelerator requested_accelerator(const adapter::LoadRequest& request) {
  const bool has_plugin = request.options.contains("plugin");
  std::string name = chosen_accelerator(request, names_of(accelerator_choices()), {"nnapi", "coreml"}, "LiteRT");
  if (has_plugin && request.accelerator.empty()) name = "npu";
  if (has_plugin && name != "npu") throw bad_input("option plugin is for the npu accelerator, not " + name);
  if (!has_plugin && name == "npu") {
    throw Error(ErrorKind::unsupported, "the npu accelerator needs its vendor's libraries; give plugin=FOLDER");
  }
  const Settings vendor_options = request.under("vendor.");
  for (const auto& [key, value] : vendor_options) {
    if (name != "npu") throw bad_input("option vendor." + key + " is for the npu accelerator, not " + name);
    if (key.find('.') == std::string::npos) throw bad_input("write vendor." + key + " as vendor.VENDOR.OPTION");
  }
  return {.name = name,
          .threads = request.threads,
          .fp16 = request.fp16,
          .fp32 = request.fp32,
          .vendor_options = vendor_options};
}

Owned<c::Environment> environment_for(const Api& api, const Accelerator& accelerator,
                                      const adapter::LoadRequest& request) {
  using Option = c::EnvironmentOption;
  const std::string libraries = api.library.path().parent_path();
  const auto plugins = files_in_option(request, "plugin");
  const std::string compiler = plugin_folder(plugins, "libLiteRtCompilerPlugin");
  const std::string dispatch = plugin_folder(plugins, "libLiteRtDispatch");
  // Unless told which, it loads every accelerator that it can find.
  std::vector<Option> options{{Option::accelerators, std::int64_t{accelerator.hardware() | c::cpu}},
                              {Option::libraries, libraries.c_str()}};
  if (!compiler.empty()) options.emplace_back(Option::compiler_plugins, compiler.c_str());
  if (!dispatch.empty()) options.emplace_back(Option::dispatch_libraries, dispatch.c_str());
  if (!plugins.empty() && dispatch.empty()) {
    throw Error(ErrorKind::unsupported, "option plugin: there is no libLiteRtDispatch library in '" +
                                            request.options.at("plugin") + "', and no NPU runs without one");
  }
  return {api.CreateEnvironment.get(options.size(), options.data()), api.DestroyEnvironment};
}

Owned<c::Options> options_for(const Api& api, const Accelerator& accelerator) {
  Owned<c::Options> options(api.CreateOptions.get(), api.DestroyOptions);
  const auto add = [&](const char* id, const std::string& toml) {
    api.AddOpaqueOptions(options.get(), api.CreateOpaqueOptions.get(id, ::strdup(toml.c_str()), std::free));
  };
  api.SetOptionsHardwareAccelerators(options.get(), accelerator.hardware() | c::cpu);
  // Builds differ in which id they read, and ignore the other.
  for (const char* id : {"cpu_options", "xnnpack"}) add(id, cpu_options(accelerator));
  if (accelerator.hardware() == c::gpu) add("gpu_options", gpu_options(accelerator));
  for (const auto& [vendor, toml] : vendors_options(accelerator)) add(vendor.c_str(), toml);
  if (accelerator.profile) add("runtime_options_string", "enable_profiling = true\n");
  return options;
}

}  // namespace nndyno::runtimes::litert
