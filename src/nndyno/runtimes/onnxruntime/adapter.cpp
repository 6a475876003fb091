// ONNX Runtime, through its C API.
#include "nndyno/runtimes/common/gpus.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/onnxruntime/binding.h"
#include "nndyno/runtimes/onnxruntime/composites.h"
#include "nndyno/runtimes/onnxruntime/loop.h"
#include "nndyno/runtimes/onnxruntime/session.h"
#include "nndyno/runtimes/onnxruntime/values.h"

namespace nndyno::runtimes::ort {
namespace {

// The inputs or the outputs, laid out as Run takes them.
class Values {
 public:
  Values(const Api& api, std::vector<TensorInfo> declared)
      : infos(std::move(declared)), values(infos.size()), release_(api->ReleaseValue) {
    for (const TensorInfo& info : infos) names.push_back(info.name.c_str());
  }
  Values(const Values&) = delete;
  ~Values() { clear(); }

  void set(std::size_t index, OrtValue* value) { release_(std::exchange(values[index], value)); }
  void clear() {
    for (std::size_t i = 0; i < values.size(); ++i) set(i, nullptr);
  }

  const std::vector<TensorInfo> infos;
  std::vector<const char*> names;
  std::vector<OrtValue*> values;

 private:
  void (*release_)(OrtValue*);
};

class Model : public adapter::Model {
 public:
  Model(const Api& api, std::shared_ptr<Session> session) : api_(api), session_(std::move(session)) {}

  void compile(const adapter::CompileRequest& request) override {
    binding_.reset();
    try {
      session_->compile(request);
    } catch (const Error&) {
      if (session_->provider().name == "webgpu") require_vulkan_driver("webgpu");
      throw;
    }
    prepare();
  }

  InForce in_force() override { return session_->in_force(binding_ != nullptr); }
  std::vector<TensorInfo> inputs() override { return inputs_.value().infos; }
  std::vector<TensorInfo> outputs() override { return outputs_.value().infos; }
  std::vector<OperatorTime> take_profile() override { return session_->take_profile(); }

  void write_inputs(adapter::Inputs inputs) override {
    check_inputs(inputs, inputs_.value().infos, true);
    if (binding_) return binding_->write_inputs(inputs);
    outputs_->clear();  // other inputs may give them other shapes
    fed_names_.clear();
    fed_values_.clear();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      write_input(i, *inputs[i]);
      if (inputs_->values[i] == nullptr) continue;  // which is how an empty optional is given
      fed_names_.push_back(inputs_->names[i]);
      fed_values_.push_back(inputs_->values[i]);
    }
  }

  // Runs on the same inputs write over those outputs whose shapes cannot change.
  void run() override {
    if (binding_) {
      for (const std::size_t i : unsettled_) binding_->release_output(i);
      return binding_->run();
    }
    for (const std::size_t i : unsettled_) outputs_->set(i, nullptr);
    api_.check(api_->Run(session_->get(), nullptr, fed_names_.data(), fed_values_.data(), fed_values_.size(),
                         outputs_->names.data(), outputs_->names.size(), outputs_->values.data()));
  }

  void read_outputs(const NndynoSink& sink) override {
    if (binding_) return binding_->read_outputs(sink);
    for (std::size_t i = 0; i < outputs_.value().values.size(); ++i) {
      const TensorInfo& declared = outputs_->infos[i];
      if (declared.dtype == DType::other) {
        Tensor value = composite_output(api_, session_->get(), i, outputs_->values[i]);
        value.info.name = declared.name;
        adapter::send(sink, value.info, value.data);
      } else {
        send_value(api_, outputs_->values[i], declared.name, sink);
      }
    }
  }

  std::unique_ptr<adapter::Model> feed_back(const Feedback& feedback) override {
    return loop_of(api_, *session_, feedback, binding_ != nullptr);
  }

  std::unique_ptr<adapter::Model> share() override {
    if (session_->captures_graph())
      throw Error(ErrorKind::unsupported, "a captured graph has one set of tensors, so threads cannot share it");
    auto other = std::make_unique<Model>(api_, session_);
    other->prepare();
    return other;
  }

 private:
  void write_input(std::size_t i, const NndynoTensor& input) {
    if (input.dtype == NNDYNO_OTHER) {
      return inputs_->set(i, composite_input(api_, session_->get(), i, adapter::data_of(input)).release());
    }
    const auto dims = adapter::dims_of(input);
    if (inputs_->values[i] == nullptr || !std::ranges::equal(dims, shapes_[i])) {
      inputs_->set(i, new_value(api_, input).release());
      shapes_[i].assign(dims.begin(), dims.end());
    }
    fill_value(api_, inputs_->values[i], input);
  }

  void prepare() {
    fed_names_.clear();
    fed_values_.clear();
    inputs_.emplace(api_, inputs_of(api_, session_->get()));
    outputs_.emplace(api_, outputs_of(api_, session_->get()));
    shapes_.resize(inputs_->infos.size());
    unsettled_.clear();
    for (std::size_t i = 0; i < outputs_->infos.size(); ++i) {
      if (!is_settled(outputs_->infos[i])) unsettled_.push_back(i);
    }
    binding_ = Binding::of(api_, *session_);
    if (!session_->captures_graph()) return;
    if (!binding_ || !binding_->all_on_accelerator())
      throw Error(ErrorKind::unsupported,
                  "graph_capture needs every input and output to stay on the GPU, and here they cannot");
    unsettled_.clear();  // a replay gives the shapes of the run that was captured
  }

  // Whether the inputs' shapes decide its size. Otherwise a random operator may change it from run to run.
  bool is_settled(const TensorInfo& output) const {
    const bool may_lack_rank = output.unknown_rank || (output.shape.empty() && !api_.since(24));
    if (may_lack_rank || element_size(output.dtype) == 0) return false;
    for (std::size_t axis = 0; axis < output.shape.size(); ++axis) {
      const std::string name = output.dim_names.empty() ? "" : output.dim_names[axis];
      const auto has_it = [&](const TensorInfo& input) { return std::ranges::count(input.dim_names, name) > 0; };
      if (output.shape[axis] < 0 && (name.empty() || std::ranges::none_of(inputs_.value().infos, has_it))) return false;
    }
    return true;
  }

  const Api& api_;
  std::shared_ptr<Session> session_;
  std::unique_ptr<Binding> binding_;  // in place of the host's values below
  std::optional<Values> inputs_;
  std::optional<Values> outputs_;
  std::vector<const char*> fed_names_;
  std::vector<OrtValue*> fed_values_;
  std::vector<Shape> shapes_;           // of the inputs' values
  std::vector<std::size_t> unsettled_;  // the outputs that the runtime allocates in each run
};

class Runtime : public adapter::Runtime {
 public:
  explicit Runtime(const std::string& location) : api_(location) {}

  RuntimeInfo describe() override {
    return {.name = "onnxruntime",
            .version = api_.version(),
            .formats = {"onnx", "ort"},
            .accelerators = available_providers(api_),
            .options = option_choices(),
            .capabilities = {.cache = true, .profile = true, .share = true, .hold = true},
            .tunables = tunables(api_)};
  }

  std::unique_ptr<adapter::Model> load(const adapter::LoadRequest& request) override {
    return std::make_unique<Model>(api_, std::make_shared<Session>(api_, request));
  }

 private:
  Api api_;
};

}  // namespace
}  // namespace nndyno::runtimes::ort

NNDYNO_EXPORT_ADAPTER(nndyno::runtimes::ort::Runtime)
