// TensorFlow Lite, through its classic C API: the one that has NNAPI and external delegates.
#include <array>
#include <cstdio>
#include <utility>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/gpus.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/common/tflite_format.h"
#include "nndyno/runtimes/tflite/delegates.h"
#include "nndyno/runtimes/tflite/plan.h"
#include "nndyno/runtimes/tflite/ports.h"

namespace nndyno::runtimes::tflite {
namespace {

class Model : public adapter::Model {
 public:
  Model(const Api& api, const adapter::LoadRequest& request)
      : api_(api),
        load_(request),
        accelerator_(requested_accelerator(api, request)),
        model_(api.ModelCreateWithErrorReporter(request.bytes.data(), request.bytes.size(), hear, this),
               api.ModelDelete) {
    if (!model_) throw failure(ErrorKind::bad_input, "TensorFlow Lite cannot read it");
    ports_.emplace(request.bytes);
    create_interpreter();
  }

  void compile(const adapter::CompileRequest& request) override {
    compile_ = request;
    bool sized = std::ranges::all_of(inputs(), is_static, &TensorInfo::shape);
    for (std::size_t i = 0; i < request.inputs.size(); ++i) resize(ports_->inputs.at(i), request.inputs[i].shape);
    sized |= !request.inputs.empty();
    check(api_.InterpreterModifyGraphWithDelegate(interpreter_.get(), watcher_->delegate()));
    if (accelerator_ != "cpu") delegate();
    if (sized) allocate();
  }

  InForce in_force() override {
    InForce in_force = watcher_->delegation();
    const bool idle = in_force.delegation == Delegation::none;
    in_force.accelerator = idle ? "cpu" : accelerator_;
    in_force.precision = delegate_.precision;
    if (accelerator_ == "cpu") {
      in_force.delegation = Delegation::full;
      in_force.delegated_operators = in_force.operators;
      in_force.left_behind.clear();
    }
    in_force.code = code_for(accelerator_, load_);
    in_force.settings = load_.options;
    in_force.settings["threads"] = std::to_string(load_.threads);
    if (!ports_->signature.empty()) in_force.settings["signature"] = ports_->signature;
    in_force.settings[kOwnThreads] = "1";
    // The GPU only imitates a file's integers.
    in_force.settings[kQuantizedProducts] = in_force.accelerator == "gpu" ? in_force.precision : kAsTheFileAsks;
    if (in_force.accelerator == "gpu") note_hardware(in_force, only_gpu());
    if (in_force.accelerator != "cpu" && in_force.accelerator != "xnnpack") in_force.settings[kCopiesInRun] = "true";
    return in_force;
  }

  std::vector<TensorInfo> inputs() override { return describe(ports_->inputs); }

  // Some files leave their outputs' shapes out.
  std::vector<TensorInfo> outputs() override {
    auto infos = describe(ports_->outputs);
    for (std::size_t i = 0; i < infos.size(); ++i) {
      if (allocated_ && infos[i].shape.empty()) infos[i].shape = shape_now(ports_->outputs[i]);
    }
    return infos;
  }

  void write_inputs(adapter::Inputs given) override {
    check_inputs(given, inputs());
    for (std::size_t i = 0; i < given.size(); ++i) resize(ports_->inputs[i], adapter::info_of(*given[i]).shape);
    if (!allocated_) allocate();
    for (std::size_t i = 0; i < given.size(); ++i) write(ports_->inputs[i], *given[i]);
  }

  void run() override { check(api_.InterpreterInvoke(interpreter_.get())); }

  void read_outputs(const NndynoSink& sink) override {
    auto infos = describe(ports_->outputs);
    for (std::size_t i = 0; i < infos.size(); ++i) {
      const ByteView data = memory_of(ports_->outputs[i]);
      infos[i].shape = shape_now(ports_->outputs[i]);
      adapter::send(sink, infos[i], infos[i].dtype == DType::string ? ByteView(from_tflite_strings(data)) : data);
    }
  }

  void reset() override {
    if (ports_->has_resources) {  // the API resets only the older kind of variable
      create_interpreter();
      compile(adapter::CompileRequest(compile_));
    } else if (allocated_) {
      check(api_.InterpreterResetVariableTensors(interpreter_.get()));
    }
  }

 private:
  static void hear(void* model, const char* format, va_list arguments) {
    std::array<char, 1024> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    auto& heard = static_cast<Model*>(model)->heard_;
    constexpr std::size_t kMost = 8;
    if (heard.size() < kMost) heard.push_back(join(split(trim(text.data()), '\n'), " "));
  }

  Error failure(ErrorKind kind, std::string message, std::optional<std::int64_t> code = std::nullopt) {
    heard_.push_back(take_complaints());
    for (const std::string& reason : std::exchange(heard_, {})) {
      if (!reason.empty()) message += (message.empty() ? "" : ": ") + reason;
    }
    if (mentions_any(message, {"must run on the same thread"})) {
      return {ErrorKind::unsupported,
              "the GPU delegate's OpenGL backend runs a model only on the thread that compiled it, so it cannot serve "
              "--concurrency or --rate; use backend=opencl, if the device has OpenCL",
              code};
    }
    const bool lacking = mentions_any(message, {"unresolved custom op", "didn't find op"});
    return {lacking ? ErrorKind::unsupported : kind, message, code};
  }

  void check(c::Status status) {
    if (status != 0) throw failure(ErrorKind::failed, "", status);
  }

  void create_interpreter() {
    interpreter_.reset();
    watcher_.emplace();
    allocated_ = false;
    const Owned<c::Options> options(api_.InterpreterOptionsCreate(), api_.InterpreterOptionsDelete);
    api_.InterpreterOptionsSetNumThreads(options.get(), load_.threads);
    api_.InterpreterOptionsSetErrorReporter(options.get(), hear, this);
    interpreter_.reset(api_.InterpreterCreate(model_.get(), options.get()));
    if (!interpreter_) throw failure(ErrorKind::bad_input, "TensorFlow Lite cannot build its graph");
  }

  // XNNPACK may take nothing, as with LiteRT: that is still the CPU, and in_force says so.
  void delegate() {
    const std::string declined = "the " + accelerator_ + " accelerator is absent, or took no part of the model";
    delegate_ = create_delegate(api_, accelerator_, load_, compile_.cache_dir);
    if (!delegate_.handle) throw failure(ErrorKind::unsupported, declined);
    const c::Status status = api_.InterpreterModifyGraphWithDelegate(interpreter_.get(), delegate_.handle.get());
    if (accelerator_ == "xnnpack") return;
    if (status != 0 || watcher_->delegation().delegation == Delegation::none) {
      throw failure(ErrorKind::unsupported, declined, status);
    }
  }

  void allocate() {
    check(api_.InterpreterAllocateTensors(interpreter_.get()));
    allocated_ = true;
    heard_.clear();
    if (accelerator_ == "cpu" && watcher_->delegation().delegated_operators > 0) {
      throw Error(ErrorKind::unsupported, "this build applies a delegate of its own accord, so it has no plain cpu");
    }
  }

  void resize(const Port& port, const Shape& shape) {
    if (shape == shape_now(port)) return;
    const auto fits = [](std::int64_t declared, std::int64_t size) {
      return declared == size || (declared < 0 && size <= INT32_MAX);
    };
    if (!std::ranges::equal(port.info.shape, shape, fits)) {
      throw bad_input("input '" + port.info.name + "' is " + shape_text(port.info.shape) + ", not " +
                      shape_text(shape));
    }
    const std::vector<int> dims(shape.begin(), shape.end());
    allocated_ = false;
    check(api_.InterpreterResizeInputTensor(interpreter_.get(), port.position, dims.data(), std::ssize(dims)));
  }

  void write(const Port& port, const NndynoTensor& given) {
    ByteView data = adapter::data_of(given);
    Bytes strings;
    if (given.dtype == NNDYNO_STRING) {
      data = strings = to_tflite_strings(data);
      api_.library.function<c::Status(std::size_t, c::Tensor*)>("TfLiteTensorRealloc")(data.size(), tensor_of(port));
    }
    const auto memory = memory_of(port);
    if (memory.size() != data.size()) throw failure(ErrorKind::failed, "input '" + port.info.name + "' has no room");
    std::ranges::copy(data, memory.begin());
  }

  c::Tensor* tensor_of(const Port& port) const { return api_.InterpreterGetTensor(interpreter_.get(), port.tensor); }

  std::span<std::byte> memory_of(const Port& port) const {
    auto* const data = static_cast<std::byte*>(api_.TensorData(tensor_of(port)));
    return {data, data != nullptr ? api_.TensorByteSize(tensor_of(port)) : 0};
  }

  Shape shape_now(const Port& port) const {
    Shape shape;
    for (int i = 0; i < api_.TensorNumDims(tensor_of(port)); ++i) shape.push_back(api_.TensorDim(tensor_of(port), i));
    return shape;
  }

  std::vector<TensorInfo> describe(const std::vector<Port>& ports) const {
    std::vector<TensorInfo> infos;
    for (const Port& port : ports) {
      TensorInfo& info = infos.emplace_back(port.info);
      info.dtype = dtype_in(kTfliteTypes, api_.TensorType(tensor_of(port)));
      const auto [scale, zero_point] = api_.TensorQuantizationParams(tensor_of(port));
      if (scale != 0 && !is_float(info.dtype)) info.quantization = Quantization{{scale}, {zero_point}};
    }
    return infos;
  }

  const Api& api_;
  adapter::LoadRequest load_;
  adapter::CompileRequest compile_;
  std::string accelerator_;
  std::vector<std::string> heard_;
  Owned<c::Model> model_;
  std::optional<Ports> ports_;
  std::optional<PlanWatcher> watcher_;
  Delegate delegate_;
  Owned<c::Interpreter> interpreter_{nullptr, api_.InterpreterDelete};  // last, since it uses the others to its end
  bool allocated_ = false;
};

class Runtime : public adapter::Runtime {
 public:
  explicit Runtime(const std::string& location) : api_(location) { overhear_stderr(); }

  RuntimeInfo describe() override {
    const std::vector<Choice> accelerators = accelerator_choices(api_);
    return {.name = "tflite",
            .version = api_.version,
            .formats = {"tflite"},
            .accelerators = accelerators,
            .options = option_choices(),
            .capabilities = {.fixes_shapes = true, .cache = true},
            .tunables = tunables(accelerators)};
  }

  std::unique_ptr<adapter::Model> load(const adapter::LoadRequest& request) override {
    forget_complaints();
    return std::make_unique<Model>(api_, request);
  }

 private:
  Api api_;
};

}  // namespace
}  // namespace nndyno::runtimes::tflite

NNDYNO_EXPORT_ADAPTER(nndyno::runtimes::tflite::Runtime)
