// LiteRT (TensorFlow Lite), through its compiled-model C API.
#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/gpus.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/litert/compiled.h"
#include "nndyno/runtimes/litert/copied_outputs.h"
#include "nndyno/runtimes/litert/gpu_precision.h"
#include "nndyno/runtimes/litert/loop.h"
#include "nndyno/runtimes/litert/profile.h"

namespace nndyno::runtimes::litert {
namespace {

bool all_static(const std::vector<TensorInfo>& tensors) {
  return std::ranges::all_of(tensors, is_static, &TensorInfo::shape);
}

class Model : public adapter::Model {
 public:
  Model(const Api& api, const adapter::LoadRequest& request)
      : api_(api),
        load_(request),
        accelerator_(requested_accelerator(request)),
        environment_(environment_for(api, accelerator_, request)),
        environment_complaints_(take_complaints()),
        graph_(std::in_place, api, environment_.get(), request) {}

  void compile(const adapter::CompileRequest& request) override {
    accelerator_.profile = request.profile;
    if (request.cache_dir) use_cache(*request.cache_dir);
    planned_inputs_ = request.inputs.empty() ? graph_->inputs() : request.inputs;
    if (all_static(graph_->inputs()) && !all_static(graph_->outputs())) copy_outputs();
    try {
      compile_graph();
    } catch (const Error& error) {
      if (accelerator_.hardware() != c::cpu) throw declined(error.what(), error.runtime_code());
      if (!accelerator_.fp16 || accelerator_.name != "xnnpack") throw;
      accelerator_.fp16 = false;  // XNNPACK fails if this CPU or this model has no float16, and fp16 only allows it
      compile_graph();
    }
    const auto counts = compiled_->counts(accelerator_.hardware());
    if (!counts) return;  // it takes a run to learn more, which find_delegation() makes off the clock
    const int delegated = counts->delegated;
    if (!accelerator_.is_delegate() && delegated > 0) {
      throw Error(ErrorKind::failed, "this build of LiteRT ignored the choice of " + accelerator_.name + " kernels");
    }
    if (accelerator_.hardware() != c::cpu && delegated == 0) throw declined(take_complaints(), std::nullopt);
  }

  InForce in_force() override {
    InForce in_force{.accelerator = accelerator_.name, .settings = {{"threads", std::to_string(accelerator_.threads)}}};
    if (!graph_->signature_name().empty()) in_force.settings["signature"] = graph_->signature_name();
    if (!edited_.empty()) in_force.settings["copied_outputs"] = "true";
    in_force.code = python_for(accelerator_);
    find_delegation(in_force);
    if (in_force.delegation == Delegation::none) in_force.accelerator = "builtin";
    if (in_force.accelerator == "gpu") {
      in_force.precision = accelerator_.fp32 ? "float32" : gpu_precision(api_, environment_.get());
      in_force.settings[kQuantizedProducts] = in_force.precision;  // it only imitates a file's integers
    } else if (in_force.accelerator != "npu") {
      in_force.precision = accelerator_.fp16 && in_force.accelerator == "xnnpack" ? "float16" : "float32";
      in_force.settings[kQuantizedProducts] = kAsTheFileAsks;
    }
    in_force.settings[kOwnThreads] = "1";
    if (accelerator_.hardware() != c::cpu) in_force.settings[kOwnMemory] = "true";
    if (in_force.accelerator == "gpu") note_hardware(in_force, gpu_name_ ? gpu_named(*gpu_name_) : only_gpu());
    for (const auto& [key, value] : accelerator_.vendor_options) in_force.settings["vendor." + key] = value;
    return in_force;
  }

  std::vector<TensorInfo> inputs() override { return graph_->inputs(); }

  // Some files leave their outputs' shapes out, or state wrong ones.
  std::vector<TensorInfo> outputs() override {
    auto infos = graph_->outputs();
    if (!compiled_ || !all_static(graph_->inputs())) return infos;
    const auto planned = compiled_->outputs();
    for (std::size_t i = 0; i < infos.size(); ++i) {
      if (is_static(infos[i].shape)) infos[i].shape = planned[i].shape;
    }
    return infos;
  }

  void write_inputs(adapter::Inputs inputs) override {
    forget_complaints();
    try {
      compiled_.value().write_inputs(inputs);
    } catch (const Error&) {
      // After shapes that it could not take, a GPU's delegate would crash on any others.
      if (accelerator_.hardware() != c::cpu && !compiled_->is_allocated()) {
        reload();
        compile_graph();
      }
      throw;
    }
  }

  void run() override {
    if (!compiled_->run()) run_with_copied_outputs();
  }

  void read_outputs(const NndynoSink& sink) override { compiled_.value().read_outputs(sink); }

  std::unique_ptr<adapter::Model> feed_back(const Feedback& feedback) override {
    return loop_of(api_, environment_.get(), *graph_, compiled_.value(), feedback);
  }

  // The API has no call for it.
  void reset() override {
    if (!graph_->has_state()) return;
    if (accelerator_.profile) earlier_times_ = take_profile();
    reload();
    compile_graph();
  }

  std::vector<OperatorTime> take_profile() override {
    if (!accelerator_.profile) throw bad_input("the model was not compiled for profiling");
    auto times = std::move(earlier_times_);
    const std::int64_t earlier_runs = times.empty() ? 0 : times.back().run + 1;
    for (OperatorTime& time : operator_times(compiled_.value().events(), *graph_, accelerator_)) {
      time.run += earlier_runs;
      times.push_back(std::move(time));
    }
    return times;
  }

 private:
  void use_cache(const std::string& folder) {
    if (!accelerator_.is_delegate()) throw Error(ErrorKind::unsupported, accelerator_.name + " has no compile cache");
    accelerator_.cache_dir = folder;
    if (accelerator_.hardware() != c::npu) return;
    const c::EnvironmentOption option(c::EnvironmentOption::compiler_cache, accelerator_.cache_dir->c_str());
    api_.AddEnvironmentOptions(environment_.get(), 1, &option, true);
  }

  void reload() {
    compiled_.reset();
    graph_.emplace(api_, environment_.get(), load_);
  }

  void copy_outputs() {
    load_.bytes = edited_ = with_copied_outputs(load_.bytes);
    profiled_.reset();
    reload();
  }

  // For a file that did not declare such an output, so that only a run could show it.
  void run_with_copied_outputs() {
    if (edited_.empty()) {
      const auto inputs = compiled_->written_inputs();
      copy_outputs();
      planned_inputs_ = infos_of(inputs);
      compile_graph();
      compiled_->write_inputs(inputs);
      if (compiled_->run()) return;
    }
    throw Error(ErrorKind::unsupported, "LiteRT cannot return an output whose shape depends on the data");
  }

  void compile_graph() {
    forget_complaints();
    compiled_.emplace(api_, environment_.get(), *graph_, accelerator_);
    if (const auto line = overheard_after("Selected adapter: ")) gpu_name_ = line->substr(0, line->find(", arch="));
    if (all_static(planned_inputs_)) compiled_->allocate(planned_inputs_);
  }

  Error declined(const std::string& reason, std::optional<std::int64_t> code) const {
    if (accelerator_.hardware() == c::gpu && api_.has_webgpu()) require_vulkan_driver(accelerator_.name);
    std::string message = "the " + accelerator_.name + " accelerator is absent, or took no part of the model";
    for (const std::string& more : {environment_complaints_, reason}) message += more.empty() ? "" : ": " + more;
    return {ErrorKind::unsupported, message, code};
  }

  void find_delegation(InForce& in_force) {
    const auto counts = compiled_.value().counts(accelerator_.hardware());
    if (!counts && accelerator_.is_delegate()) return find_delegation_by_profile(in_force);
    auto [operators, delegated] = counts.value_or(Compiled::Counts{static_cast<int>(graph_->operator_count())});
    if (!accelerator_.is_delegate()) delegated = operators;
    if (delegated < operators && profile_placement()) in_force.left_behind = profiled_->left_behind;
    // LiteRT's counts cover every signature, and we run one.
    if (graph_->has_other_signatures() && (delegated == operators || profiled_)) {
      operators = static_cast<int>(graph_->operator_count());
      delegated = std::max(0, operators - static_cast<int>(in_force.left_behind.size()));
    }
    if (accelerator_.hardware() == c::npu) {
      // LiteRT counts after the NPU's compiler has made one node of each part, as it has already in a compiled file.
      const auto in_file = static_cast<int>(graph_->operator_count());
      in_force.delegation = delegation_of(delegated > 0, delegated < operators);
      if (in_file <= operators) return;
      delegated += in_file - operators;
      operators = in_file;
    }
    in_force.operators = operators;
    in_force.delegated_operators = delegated;
    in_force.delegation = delegation_of(delegated > 0, delegated < operators);
  }

  // For a build that does not count. If the model cannot run on zeros, or the GPU has no profiler, it stays unknown.
  void find_delegation_by_profile(InForce& in_force) {
    const std::string complaints = take_complaints();
    if (!profile_placement()) {
      const bool no_gpu = accelerator_.hardware() == c::gpu && gpu_precision(api_, environment_.get()).empty();
      if (no_gpu) throw declined(complaints, std::nullopt);
      return;
    }
    if (accelerator_.hardware() != c::cpu && !profiled_->any_delegated) throw declined(complaints, std::nullopt);
    in_force.left_behind = profiled_->left_behind;
    in_force.delegation = delegation_of(profiled_->any_delegated, !in_force.left_behind.empty());
    if (profiled_->nested) return;
    in_force.operators = graph_->operator_count();
    in_force.delegated_operators = std::max<std::int64_t>(*in_force.operators - std::ssize(in_force.left_behind), 0);
  }

  // Only the profiler names the operators that stayed behind, so a second copy is compiled with it, and run on zeros.
  // Returns whether that worked.
  bool profile_placement() {
    if (profiled_) return true;
    Accelerator profiling = accelerator_;
    profiling.profile = true;
    profiling.cache_dir.reset();
    try {
      const Graph graph(api_, environment_.get(), load_);
      Compiled copy(api_, environment_.get(), graph, profiling);
      std::vector<Tensor> zeros;
      for (const TensorInfo& info : compiled_->inputs()) {
        const bool strings = info.dtype == DType::string;  // each an empty one
        zeros.push_back({info, Bytes(strings ? element_count(info.shape) * sizeof(std::uint32_t) : byte_size(info))});
      }
      copy.write_inputs(zeros);
      if (copy.run()) profiled_ = placement_in(copy.events(), graph);
      return profiled_.has_value();
    } catch (const Error&) {
      return false;  // zeros do not suit every model, and the counts stand without the names
    }
  }

  const Api& api_;
  Bytes edited_;
  adapter::LoadRequest load_;
  Accelerator accelerator_;
  Owned<c::Environment> environment_;
  std::string environment_complaints_;
  std::optional<std::string> gpu_name_;
  std::optional<Graph> graph_;
  std::vector<TensorInfo> planned_inputs_;
  std::optional<Compiled> compiled_;
  std::optional<Placement> profiled_;
  std::vector<OperatorTime> earlier_times_;
};

class Runtime : public adapter::Runtime {
 public:
  explicit Runtime(const std::string& location) : api_(location) {}

  RuntimeInfo describe() override {
    return {
        .name = "litert",
        .version = api_.version,
        .formats = {"tflite"},
        .accelerators = accelerator_choices(),
        .options = {{"signature", "the signature to run (default serving_default, or else the first)"},
                    {"plugin", "a vendor's dispatch and compiler libraries or their folders, with colons between"},
                    {"vendor.*", "an option of the NPU's libraries, such as vendor.qualcomm.htp_performance_mode=2"}},
        .capabilities = {.fixes_shapes = true, .cache = true, .profile = true},
        .tunables = tunables()};
  }

  std::unique_ptr<adapter::Model> load(const adapter::LoadRequest& request) override {
    forget_complaints();
    return std::make_unique<Model>(api_, request);
  }

 private:
  Api api_;
};

}  // namespace
}  // namespace nndyno::runtimes::litert

NNDYNO_EXPORT_ADAPTER(nndyno::runtimes::litert::Runtime)
