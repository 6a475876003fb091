// ExecuTorch, through its C++ API, which ties this module to the release that it was built against.
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/runtime.h>

#include <set>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/text.h"
#include "nndyno/os/libraries.h"
#include "nndyno/runtimes/common/code.h"
#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/library.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/executorch/program.h"
#include "nndyno/runtimes/executorch/tracer.h"
#include "nndyno/runtimes/executorch/values.h"

namespace nndyno::runtimes::pte {
namespace {

const std::vector<std::string> kKnownBackends{"coreml", "cuda",     "ethosu", "mlx",    "mps",
                                              "neuron", "openvino", "qnn",    "vulkan", "xnnpack"};

std::vector<std::string> backends() {
  std::vector<std::string> names(et::get_num_registered_backends());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = checked(et::get_backend_name(i));
  std::ranges::sort(names);
  return names;
}

std::vector<Choice> accelerators() {
  std::vector<Choice> choices{{"auto", "whatever backends the file was exported for"},
                              {"portable", "the CPU, with ExecuTorch's own kernels"}};
  for (const std::string& backend : backends()) choices.push_back({accelerator_name(backend), backend});
  return choices;
}

class Model : public adapter::Model {
 public:
  Model(const adapter::LoadRequest& request, const std::string& runtime)
      : runtime_(runtime),
        accelerator_(chosen_accelerator(request, names_of(accelerators()), kKnownBackends, runtime)),
        threads_(claim_threads(request.threads)),
        program_(request) {
    const et::MethodMeta meta = program_.meta();
    for (std::size_t i = 0; i < meta.num_inputs(); ++i) {
      TensorInfo info = input_info(meta, i);
      info.bounded = program_.plan().bounded_inputs.at(i);
      // A None or a string is fixed at export, and is not the user's to give.
      if (info.dtype == DType::other && checked(meta.input_tag(i)) != et::Tag::Tensor) {
        constant_inputs_.push_back(i);
      } else {
        inputs_.push_back(std::move(info));
        input_indices_.push_back(i);
      }
    }
  }

  void compile(const adapter::CompileRequest& request) override {
    if (request.cache_dir) throw Error(ErrorKind::unsupported, "ExecuTorch has no compile cache");
    check_backends();
    check_operators();
    if (request.profile || request.observe) tracer_.emplace(program_.plan(), request.profile, request.observe);
    reset();
  }

  InForce in_force() override {
    InForce in_force{.run_consumes_inputs = plans_inputs(),
                     .settings = {{"threads", std::to_string(thread_count())}, {"method", program_.method_name()}}};
    if (!program_.weight_files().empty()) in_force.settings["weights"] = join(program_.weight_files(), ":");
    in_force.settings[kOwnThreads] = std::to_string(own_thread_count());
    in_force.code = python();
    std::vector<std::string> delegates;
    std::int64_t taken = 0;
    for (const auto& chain : program_.plan().chains) {
      for (const Instruction& instruction : chain) {
        const std::string& runs_on = instruction.accelerator;
        if (instruction.is_delegate() && std::ranges::count(delegates, runs_on) == 0) delegates.push_back(runs_on);
        if (!instruction.computes()) continue;
        if (accelerator_ == "auto" ? instruction.is_delegate() : runs_on == accelerator_) {
          ++taken;
        } else {
          in_force.left_behind.push_back(instruction.type);
        }
      }
    }
    in_force.delegation = delegation_of(taken > 0, !in_force.left_behind.empty());
    const std::string used = delegates.empty() ? "portable" : join(delegates, "+");
    in_force.accelerator = accelerator_ != "auto" && taken > 0 ? accelerator_ : used;
    // A delegate does not say how many operators it holds, nor, unless it is XNNPACK, in what precision.
    if (delegates.empty()) {
      in_force.operators = taken + std::ssize(in_force.left_behind);
      in_force.delegated_operators = taken;
    }
    if (used == "portable" || used == "xnnpack") in_force.precision = "float32";
    if (used != "portable" && used != "xnnpack") in_force.settings[kCopiesInRun] = "true";
    return in_force;
  }

  std::vector<TensorInfo> inputs() override { return inputs_; }

  std::vector<TensorInfo> outputs() override {
    std::vector<TensorInfo> infos;
    for (const bool bounded : program_.plan().bounded_outputs) {
      infos.push_back(output_info(program_.meta(), infos.size()));
      infos.back().bounded = bounded;
    }
    return infos;
  }

  void write_inputs(adapter::Inputs inputs) override {
    forget_complaints();
    check_inputs(inputs, inputs_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      set_input(instance_.value().method(), input_indices_[i], *inputs[i], instance_->input_storage(input_indices_[i]));
    }
  }

  void run() override { check(instance_->method().execute()); }

  void read_outputs(const NndynoSink& sink) override {
    const et::Method& method = instance_.value().method();
    for (std::size_t i = 0; i < method.outputs_size(); ++i) {
      with_tensor(method.get_output(i), [&](TensorInfo info, ByteView data) {
        info.name = "output_" + std::to_string(i);
        adapter::send(sink, info, data);
      });
    }
  }

  // Mutable buffers and delegates' state return to their start only when the method is loaded again.
  void reset() override {
    forget_complaints();
    et::Method& method = instance_.emplace(program_, tracer_ ? &*tracer_ : nullptr).method();
    for (const std::size_t index : constant_inputs_) check(method.set_input(method.get_input(index), index));
  }

  std::vector<OperatorTime> take_profile() override { return tracer().take_times(); }

  void read_intermediates(const NndynoSink& sink) override {
    for (const Tensor& tensor : tracer().tensors()) adapter::send(sink, tensor.info, tensor.data);
  }

 private:
  std::string python() const {
    const auto& weights = program_.weight_files();
    return "from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool\n"
           "from executorch.runtime import Runtime\n"
           "_unsafe_reset_threadpool(" +
           std::to_string(thread_count()) + ")\n" + "program = Runtime.get().load_program(path" +
           (weights.empty() ? "" : ", data_path=" + literal(weights.front())) + ")\n" +
           "method = program.load_method(" + literal(program_.method_name()) + ")";
  }

  Tracer& tracer() {
    if (!tracer_) throw bad_input("the model was not compiled for profiling or observing");
    return *tracer_;
  }

  void check_backends() const {
    const et::MethodMeta meta = program_.meta();
    for (std::size_t i = 0; i < meta.num_backends(); ++i) {
      const std::string name = checked(meta.get_backend_name(i));
      if (et::get_backend_class(name.c_str()) != nullptr) continue;
      throw Error(ErrorKind::unsupported,
                  "needs the " + name.substr(0, name.rfind("Backend")) + " backend, which " + runtime_ +
                      " here lacks; it has: " + join(backends()),
                  static_cast<std::int64_t>(et::Error::NotFound));
    }
  }

  void check_operators() const {
    std::set<std::string> missing;
    for (const auto& chain : program_.plan().chains) {
      for (const Instruction& instruction : chain) {
        if (instruction.accelerator == "portable") missing.insert(instruction.type);
      }
    }
    for (const et::Kernel& kernel : et::get_registered_kernels()) missing.erase(kernel.name_);
    if (missing.empty()) return;
    const bool fused =
        std::ranges::any_of(missing, [](const std::string& name) { return name.starts_with("llama::"); });
    throw Error(ErrorKind::unsupported,
                "needs operators that " + runtime_ + " here lacks: " + join({missing.begin(), missing.end()}) +
                    "; export it without " + (fused ? "use_sdpa_with_kv_cache" : "them") +
                    ", or give your own build as executorch@DIR, with their library in it as " +
                    library_file("executorch_kernels_NAME"),
                static_cast<std::int64_t>(et::Error::OperatorMissing));
  }

  // The memory plan may then use an input's space again for a later tensor.
  bool plans_inputs() const {
    const et::MethodMeta meta = program_.meta();
    return std::ranges::any_of(input_indices_, [&](std::size_t index) {
      return checked(meta.input_tag(index)) == et::Tag::Tensor &&
             checked(meta.input_tensor_meta(index)).is_memory_planned();
    });
  }

  std::string runtime_;
  std::string accelerator_;
  std::shared_ptr<const void> threads_;
  Program program_;
  std::vector<TensorInfo> inputs_;
  std::vector<std::size_t> input_indices_;
  std::vector<std::size_t> constant_inputs_;
  std::optional<Tracer> tracer_;
  std::optional<Instance> instance_;
};

// The library that the loader bound this module to, which must be the one that was asked for.
Path linked_library(const std::string& location) {
  const Path linked = library_holding(reinterpret_cast<void*>(&et::runtime_init));
  Path wanted = find_library(location, library_file("executorch"));
  const std::string version = wheel_version(wanted, "executorch").value_or(NNDYNO_EXECUTORCH_VERSION);
  if (version != NNDYNO_EXECUTORCH_VERSION) {
    throw Error(ErrorKind::unsupported, "this adapter fits only executorch " NNDYNO_EXECUTORCH_VERSION ", not " +
                                            version + "; build one against that release, and give adapter=PATH");
  }
  if (!std::filesystem::equivalent(wanted, linked)) {
    throw bad_input(linked.string() + " was loaded instead of " + wanted.string());
  }
  return wanted;
}

// Each registers itself when loaded. A backend whose vendor's libraries are missing fails to load, and so is absent.
void load_kernels_and_backends(const Path& folder) {
  for (const Path& path : std::filesystem::directory_iterator(folder)) {
    const std::string name = path.filename();
    if (name.starts_with("libexecutorch_kernels_")) Library{path};
    if (name.starts_with("libexecutorch_backend_")) load_library(path);
  }
}

class Runtime : public adapter::Runtime {
 public:
  explicit Runtime(const std::string& location) {
    const Path library = linked_library(location);
    version_ = wheel_version(library, "executorch").value_or("unknown");
    overhear_stderr();
    et::runtime_init();
    load_kernels_and_backends(library.parent_path());
  }

  RuntimeInfo describe() override {
    return {.name = "executorch",
            .version = version_,
            .formats = {"pte"},
            .accelerators = accelerators(),
            .options = {{"method", "the method to run (default forward)"},
                        {"weights", ".ptd files, with colons between (default NAME.ptd beside NAME.pte)"}},
            .capabilities = {.profile = true, .intermediates = true}};
  }

  std::unique_ptr<adapter::Model> load(const adapter::LoadRequest& request) override {
    forget_complaints();
    return std::make_unique<Model>(request, "executorch " + version_);
  }

 private:
  std::string version_;
};

}  // namespace
}  // namespace nndyno::runtimes::pte

NNDYNO_EXPORT_ADAPTER(nndyno::runtimes::pte::Runtime)
