// OpenVINO, through its C API.
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/openvino/core.h"
#include "nndyno/runtimes/openvino/loop.h"
#include "nndyno/runtimes/openvino/profiler.h"
#include "nndyno/runtimes/openvino/tensors.h"

namespace nndyno::runtimes::openvino {
namespace {

class Model : public adapter::Model {
 public:
  Model(const Core& core, Device device, Owned<ov_model_t> model)
      : core_(core), api_(core.api()), device_(std::move(device)), model_(std::move(model)) {}

  void compile(const adapter::CompileRequest& request) override {
    if (device_.reshapes || std::ranges::any_of(inputs(), &TensorInfo::unknown_rank))
      device_.reshape_code = reshape(api_, model_.get(), request.inputs);
    if (request.cache_dir) device_.properties["CACHE_DIR"] = *request.cache_dir;
    if (request.profile) {
      device_.properties["PERF_COUNT"] = "YES";
      profiler_.emplace(api_);
    }
    compiled_ = core_.compile(model_.get(), device_);
    inputs_ = inputs();
    outputs_ = outputs();
    model_.reset();  // as an application would, so that its weights are not counted twice
    reset();
  }

  InForce in_force() override { return core_.in_force(compiled_.get(), device_); }
  std::vector<TensorInfo> inputs() override { return model_ ? inputs_of(api_, model_.get()) : inputs_; }
  std::vector<TensorInfo> outputs() override { return model_ ? outputs_of(api_, model_.get()) : outputs_; }

  void write_inputs(adapter::Inputs inputs) override {
    check_inputs(inputs, inputs_);
    if (profiler_) profiler_->read(request_.get(), runs_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const NndynoTensor& input = *inputs[i];
      const auto dims = adapter::dims_of(input);
      Bound& bound = bound_[i];
      if (!bound.tensor || input.dtype == NNDYNO_STRING || !std::ranges::equal(dims, bound.shape)) {
        auto tensor = new_tensor(api_, input);
        api_.check(api_.infer_request_set_input_tensor_by_index(request_.get(), i, tensor.get()));
        bound = {std::move(tensor), {dims.begin(), dims.end()}};
      }
      if (input.dtype == NNDYNO_STRING) continue;
      void* const memory = api_.get<void*>(api_.tensor_data, bound.tensor.get());
      std::ranges::copy(adapter::data_of(input), static_cast<std::byte*>(memory));
    }
  }

  void run() override {
    api_.check(api_.infer_request_infer(request_.get()));
    ++runs_;
  }

  void read_outputs(const NndynoSink& sink) override {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const Owned<ov_tensor_t> tensor(
          api_.get<ov_tensor_t*>(api_.infer_request_get_output_tensor_by_index, request_.get(), i), api_.tensor_free);
      send_tensor(api_, tensor.get(), outputs_[i], sink);
    }
  }

  // States belong to a request, and the C API has no call that resets them.
  void reset() override {
    request_.reset(api_.get<ov_infer_request_t*>(api_.compiled_model_create_infer_request, compiled_.get()));
    bound_ = std::vector<Bound>(inputs_.size());
  }

  std::unique_ptr<adapter::Model> feed_back(const Feedback& feedback) override {
    return loop_of(api_, compiled_.get(), Ports::of_inputs(inputs_, feedback), Ports::of_outputs(outputs_, feedback),
                   feedback);
  }

  std::unique_ptr<adapter::Model> share() override {
    auto other = std::make_unique<Model>(core_, device_, Owned<ov_model_t>(nullptr, api_.model_free));
    other->compiled_ = compiled_;
    other->inputs_ = inputs_;
    other->outputs_ = outputs_;
    other->reset();
    return other;
  }

  std::vector<OperatorTime> take_profile() override {
    if (!profiler_) throw bad_input("the model was not compiled for profiling");
    profiler_->read(request_.get(), runs_);
    return profiler_->times(device_.name);
  }

 private:
  struct Bound {
    Owned<ov_tensor_t> tensor{nullptr, nullptr};
    Shape shape;
  };

  const Core& core_;
  const Api& api_;
  Device device_;
  Owned<ov_model_t> model_;
  std::shared_ptr<ov_compiled_model_t> compiled_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  std::vector<Bound> bound_;
  Owned<ov_infer_request_t> request_{nullptr, api_.infer_request_free};
  std::int64_t runs_ = 0;
  std::optional<Profiler> profiler_;
};

class Runtime : public adapter::Runtime {
 public:
  explicit Runtime(const std::string& location) : core_(location) {}

  RuntimeInfo describe() override {
    const std::vector<Choice> devices = core_.devices();
    return {.name = "openvino",
            .version = core_.version(),
            .formats = {"onnx", "tflite", "openvino"},
            .accelerators = devices,
            .options = {{"property.*", "a property of the device, such as property.NUM_STREAMS"},
                        {"custom_ops", "extension libraries, with colons between"},
                        {"reshape", "compile for the inputs' shapes, which is the default off the CPU"}},
            .capabilities = {.fixes_shapes = true, .cache = true, .profile = true, .share = true, .hold = true},
            .tunables = core_.tunables(devices)};
  }

  std::unique_ptr<adapter::Model> load(const adapter::LoadRequest& request) override {
    Device device = core_.requested_device(request);
    device.reshapes = request.flag("reshape").value_or(device.name != "cpu");
    return std::make_unique<Model>(core_, std::move(device), core_.read(request));
  }

 private:
  Core core_;
};

}  // namespace
}  // namespace nndyno::runtimes::openvino

NNDYNO_EXPORT_ADAPTER(nndyno::runtimes::openvino::Runtime)
