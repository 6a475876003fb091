// The parts of TensorFlow Lite's classic C API that the adapter uses. Of a struct that the library allocates, only the
// first members are declared.
#pragma once

#include <cstdarg>
#include <cstdint>

#include "nndyno/runtimes/common/library.h"

namespace nndyno::runtimes::tflite {
namespace c {

using Status = int;  // 0 is success
using Reporter = void(void* context, const char* format, va_list arguments);

struct Model;
struct Options;
struct Interpreter;
struct Tensor;
struct Delegate;

struct QuantizationParams {
  float scale;
  std::int32_t zero_point;
};

struct Node {
  void* inputs_to_custom_data[7];
  int custom_data_size;
  Delegate* delegate;  // null unless the node stands for what a delegate took
};

struct Registration {
  void* functions[5];
  std::int32_t builtin_code;
  const char* custom_name;
};

struct Context {
  std::size_t tensor_count;
  Status (*GetExecutionPlan)(Context*, int** plan);  // its length, and then its nodes
  void* tensors_to_add_tensors[5];
  Status (*GetNodeAndRegistration)(Context*, int index, Node**, Registration**);
};

inline constexpr std::int64_t kAllowDynamicTensors = 1;

struct Delegate {
  void* data;
  Status (*Prepare)(Context*, Delegate*);
  void* buffer_handle_functions[3];
  std::int64_t flags;
  void* opaque_builder;
};

// Releases differ in all but the first member, so the library fills in the rest.
struct XnnpackOptions {
  std::int32_t threads;
  alignas(void*) std::byte rest[504];
};

struct GpuOptions {
  enum Priority : std::int32_t { automatic, max_precision, min_latency };
  enum Flags : std::int64_t { quantized = 1, opencl_only = 2, opengl_only = 4, serialize = 8 };

  std::int32_t precision_loss_allowed;
  std::int32_t preference;  // 0 a single answer, 1 sustained speed
  Priority priorities[3];
  std::int64_t flags;
  std::int32_t max_partitions;
  const char* serialization_dir;
  const char* model_token;
  std::byte rest[64];  // what some builds append
};

struct NnapiOptions {
  std::int32_t preference;  // -1 undefined, 0 low power, 1 a single answer, 2 sustained speed
  const char* accelerator_name;
  const char* cache_dir;
  const char* model_token;
  int disallow_cpu;
  int allow_fp16;
  int max_partitions;
  void* support_library;
};

}  // namespace c

struct Api {
  explicit Api(const std::string& location);

  Library library;
  std::string version;

#define NNDYNO_TFLITE(name, ...) std::add_pointer_t<__VA_ARGS__> name = library.function<__VA_ARGS__>("TfLite" #name)
  NNDYNO_TFLITE(ModelCreateWithErrorReporter, c::Model*(const void*, std::size_t, c::Reporter*, void*));
  NNDYNO_TFLITE(ModelDelete, void(c::Model*));
  NNDYNO_TFLITE(InterpreterOptionsCreate, c::Options*());
  NNDYNO_TFLITE(InterpreterOptionsDelete, void(c::Options*));
  NNDYNO_TFLITE(InterpreterOptionsSetNumThreads, void(c::Options*, std::int32_t));
  NNDYNO_TFLITE(InterpreterOptionsSetErrorReporter, void(c::Options*, c::Reporter*, void*));
  NNDYNO_TFLITE(InterpreterCreate, c::Interpreter*(const c::Model*, const c::Options*));
  NNDYNO_TFLITE(InterpreterDelete, void(c::Interpreter*));
  NNDYNO_TFLITE(InterpreterModifyGraphWithDelegate, c::Status(const c::Interpreter*, c::Delegate*));
  NNDYNO_TFLITE(InterpreterResizeInputTensor, c::Status(c::Interpreter*, std::int32_t, const int*, std::int32_t));
  NNDYNO_TFLITE(InterpreterAllocateTensors, c::Status(c::Interpreter*));
  NNDYNO_TFLITE(InterpreterInvoke, c::Status(c::Interpreter*));
  NNDYNO_TFLITE(InterpreterResetVariableTensors, c::Status(c::Interpreter*));
  NNDYNO_TFLITE(InterpreterGetTensor, c::Tensor*(const c::Interpreter*, int));
  NNDYNO_TFLITE(TensorType, int(const c::Tensor*));
  NNDYNO_TFLITE(TensorNumDims, std::int32_t(const c::Tensor*));
  NNDYNO_TFLITE(TensorDim, std::int32_t(const c::Tensor*, std::int32_t));
  NNDYNO_TFLITE(TensorByteSize, std::size_t(const c::Tensor*));
  NNDYNO_TFLITE(TensorData, void*(const c::Tensor*));
  NNDYNO_TFLITE(TensorQuantizationParams, c::QuantizationParams(const c::Tensor*));
#undef NNDYNO_TFLITE
};

}  // namespace nndyno::runtimes::tflite
