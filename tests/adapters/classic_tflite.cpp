// libtensorflowlite_c.so for the tests. Its makers publish no Linux build, but their Python module exports the C++
// interpreter, XNNPACK and all. This puts the C functions in front of it.
#include <dlfcn.h>

#include <cstdlib>

#include "nndyno/runtimes/common/flat.h"
#include "nndyno/runtimes/common/tflite_format.h"
#include "nndyno/runtimes/tflite/api.h"

namespace c = nndyno::runtimes::tflite::c;
namespace flat = nndyno::runtimes::flat;
namespace schema = nndyno::runtimes::schema;

// NOLINTBEGIN(bugprone-reserved-identifier): these are the module's own declarations
namespace tflite {

class ErrorReporter {
 public:
  virtual ~ErrorReporter() = default;
  virtual int Report(const char* format, va_list arguments) = 0;
};

class TfLiteVerifier;
class InterpreterOptions;
class OpResolver {};

namespace ops::builtin {
struct BuiltinOpResolver : OpResolver {
  BuiltinOpResolver();
  alignas(void*) std::byte members[1024];
};
}  // namespace ops::builtin

namespace impl {
struct FlatBufferModel {
  static std::unique_ptr<FlatBufferModel> VerifyAndBuildFromBuffer(const char*, std::size_t, TfLiteVerifier*,
                                                                   ErrorReporter*);
  ~FlatBufferModel();
};

struct Interpreter {
  ~Interpreter();
  int ModifyGraphWithDelegate(c::Delegate*) asm(
      "_ZN6tflite4impl11Interpreter23ModifyGraphWithDelegateEP14TfLiteDelegate");
  int ResizeInputTensor(int, const std::vector<int>&);
  int AllocateTensors();
  int Invoke();
  int ResetVariableTensors();
};

struct InterpreterBuilder {
  InterpreterBuilder(const FlatBufferModel&, const OpResolver&, const InterpreterOptions*);
  ~InterpreterBuilder();
  int operator()(std::unique_ptr<Interpreter>*, int threads);
  alignas(void*) std::byte members[1024];
};
}  // namespace impl
}  // namespace tflite
// NOLINTEND(bugprone-reserved-identifier)

struct c::Tensor {
  int type;
  void* data;
  const int* dims;  // the rank, and then the sizes
  QuantizationParams quantization;
  int allocation_type;
  std::size_t bytes;
  std::byte rest[64];
};

struct c::Model : ::tflite::ErrorReporter {
  int Report(const char* format, va_list arguments) override {
    reporter(context, format, arguments);
    return 0;
  }

  const void* bytes = nullptr;
  Reporter* reporter = nullptr;
  void* context = nullptr;
  std::unique_ptr<::tflite::impl::FlatBufferModel> real;
};

struct c::Options {
  int threads = -1;
};

struct c::Interpreter {
  std::vector<int> inputs;
  Context* context = nullptr;
  Delegate context_catcher{};
  std::unique_ptr<::tflite::impl::Interpreter> real;
};

#pragma GCC visibility push(default)

// The C library applies no delegate unasked, and the Python module does. CLASSIC_EAGER leaves that on.
using OwnedDelegate = nndyno::runtimes::Owned<c::Delegate>;
#define MAYBE_XNNPACK "_ZN6tflite26MaybeCreateXNNPACKDelegateEP13TfLiteContextNS_17XNNPackQS8OptionsE"
OwnedDelegate default_delegate(c::Context* context, int quantized) asm(MAYBE_XNNPACK);
OwnedDelegate default_delegate(c::Context* context, int quantized) {
  if (std::getenv("CLASSIC_EAGER") == nullptr) return {nullptr, [](c::Delegate*) {}};
  return reinterpret_cast<decltype(&default_delegate)>(::dlsym(RTLD_NEXT, MAYBE_XNNPACK))(context, quantized);
}

extern "C" {

int no_python;  // what each of the module's references to Python is linked to

const char* TfLiteVersion() { return "2.14.0"; }

c::Model* TfLiteModelCreateWithErrorReporter(const char* bytes, std::size_t size, c::Reporter* reporter,
                                             void* context) {
  auto model = std::make_unique<c::Model>();
  model->bytes = bytes;
  model->reporter = reporter;
  model->context = context;
  model->real = tflite::impl::FlatBufferModel::VerifyAndBuildFromBuffer(bytes, size, nullptr, model.get());
  return model->real ? model.release() : nullptr;
}
void TfLiteModelDelete(c::Model* model) { delete model; }

c::Options* TfLiteInterpreterOptionsCreate() { return new c::Options; }
void TfLiteInterpreterOptionsDelete(c::Options* options) { delete options; }
void TfLiteInterpreterOptionsSetNumThreads(c::Options* options, int threads) { options->threads = threads; }
void TfLiteInterpreterOptionsSetErrorReporter(c::Options*, c::Reporter*, void*) {}  // the model's serves

c::Interpreter* TfLiteInterpreterCreate(const c::Model* model, const c::Options* options) {
  static const tflite::ops::builtin::BuiltinOpResolver resolver;
  auto made = std::make_unique<c::Interpreter>();
  if (tflite::impl::InterpreterBuilder(*model->real, resolver, nullptr)(&made->real, options->threads) != 0) {
    return nullptr;
  }
  const flat::Table* subgraph = flat::tables(flat::root(model->bytes), schema::model::subgraphs).at(0);
  made->inputs = flat::items<int>(subgraph, schema::subgraph::inputs);
  const auto keep = [](c::Context* context, c::Delegate* catcher) {
    auto* const interpreter = static_cast<c::Interpreter*>(catcher->data);
    if (interpreter->context == nullptr) interpreter->context = context;
    return 0;
  };
  made->context_catcher = {.data = made.get(), .Prepare = keep, .flags = c::kAllowDynamicTensors};
  made->real->ModifyGraphWithDelegate(&made->context_catcher);
  return made.release();
}
void TfLiteInterpreterDelete(c::Interpreter* it) { delete it; }

int TfLiteInterpreterModifyGraphWithDelegate(c::Interpreter* it, c::Delegate* delegate) {
  return it->real->ModifyGraphWithDelegate(delegate);
}
int TfLiteInterpreterResizeInputTensor(c::Interpreter* it, int position, const int* dims, int rank) {
  return it->real->ResizeInputTensor(it->inputs.at(position), {dims, dims + rank});
}
int TfLiteInterpreterAllocateTensors(c::Interpreter* it) { return it->real->AllocateTensors(); }
int TfLiteInterpreterInvoke(c::Interpreter* it) { return it->real->Invoke(); }
int TfLiteInterpreterResetVariableTensors(c::Interpreter* it) { return it->real->ResetVariableTensors(); }
c::Tensor* TfLiteInterpreterGetTensor(c::Interpreter* it, int index) {
  return static_cast<c::Tensor*>(it->context->tensors_to_add_tensors[0]) + index;
}

int TfLiteTensorType(const c::Tensor* tensor) { return tensor->type; }
int TfLiteTensorNumDims(const c::Tensor* tensor) { return tensor->dims[0]; }
int TfLiteTensorDim(const c::Tensor* tensor, int axis) { return tensor->dims[1 + axis]; }
std::size_t TfLiteTensorByteSize(const c::Tensor* tensor) { return tensor->bytes; }
void* TfLiteTensorData(const c::Tensor* tensor) { return tensor->data; }
c::QuantizationParams TfLiteTensorQuantizationParams(const c::Tensor* tensor) { return tensor->quantization; }
}

#pragma GCC visibility pop
