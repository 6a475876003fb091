// The part of LiteRT's C API that we call. Its wheel has no headers, so it is declared here, as of release 2.4.
#pragma once

#include <span>

#include "nndyno/runtimes/common/library.h"

namespace nndyno::runtimes::litert {

namespace c {

struct Environment;
struct Model;
struct Signature;
struct Subgraph;
struct Op;
struct Tensor;
struct Options;
struct OpaqueOptions;
struct CompiledModel;
struct Requirements;
struct Buffer;
struct Profiler;
struct Delegation;
struct AcceleratorDelegation;

using Status = int;
using Index = std::size_t;
inline constexpr Status kUnsupported = 5;

inline constexpr int kMaxRank = 8;
inline constexpr int kHostMemory = 1;

enum Hardware { cpu = 1, gpu = 2, npu = 4 };
enum LockMode { read = 0, write = 1 };
enum QuantizationKind { per_tensor = 1, per_channel = 2 };

struct EnvironmentOption {
  enum Tag { compiler_plugins = 0, dispatch_libraries = 1, compiler_cache = 18, libraries = 22, accelerators = 24 };

  EnvironmentOption(Tag option, std::int64_t value) : tag(option), type(2), integer(value) {}
  EnvironmentOption(Tag option, const char* value) : tag(option), type(8), text(value) {}

  Tag tag;
  alignas(std::int64_t) int type;
  union {
    std::int64_t integer;
    const char* text;
  };
};

struct Layout {
  unsigned rank : 7;
  unsigned has_strides : 1;
  std::int32_t dimensions[kMaxRank];
  std::uint32_t strides[kMaxRank];
};

struct TensorType {
  int element;
  Layout layout;
};

struct PerTensor {
  float scale;
  std::int64_t zero_point;
};

struct PerChannel {
  std::int32_t axis;
  std::uint64_t count;
  float* scales;
  std::int64_t* zero_points;
};

struct Event {
  enum Kind { builtin_operator = 2, delegate_operator = 4, profiled_delegate_operator = 8 };

  const char* tag;
  int kind;
  std::uint64_t start_us;
  std::uint64_t elapsed_us;
  std::size_t memory_usage[6];
  std::uint64_t node;
  std::uint64_t subgraph;
  int source;
};

}  // namespace c

Error error_of(c::Status status, const std::string& reason);

// Throws with the reason that LiteRT printed, since its status says little.
[[noreturn]] void fail(c::Status status, const char* function);

// One of the functions that return a status, and that take their result last if they have one.
template <class... Parameters>
class Function {
 public:
  Function(const Library& library, const char* name)
      : name_(name), function_(library.function<c::Status(Parameters...)>(name)) {}

  c::Status attempt(Parameters... arguments) const { return function_(arguments...); }

  void operator()(Parameters... arguments) const {
    if (const c::Status status = function_(arguments...); status != 0) fail(status, name_);
  }

  template <class... Arguments>
  auto get(Arguments... arguments) const {
    std::remove_pointer_t<std::tuple_element_t<sizeof...(Arguments), std::tuple<Parameters...>>> result{};
    (*this)(arguments..., &result);
    return result;
  }

 private:
  const char* name_;
  c::Status (*function_)(Parameters...);
};

#define NNDYNO_CALL(name, ...) \
  const Function<__VA_ARGS__> name { library, "LiteRt" #name }
#define NNDYNO_DESTROY(name, Type) void (*const name)(Type*) = library.function<void(Type*)>("LiteRt" #name)

// LiteRT-LM's build has none of these.
struct DelegationApi {
  const Library& library;

  NNDYNO_CALL(CompiledModelGetDelegationMetrics, c::CompiledModel*, c::Delegation**);
  NNDYNO_CALL(GetDelegationMetricsTotalNodeCount, c::Delegation*, int*);
  NNDYNO_CALL(GetNumDelegationMetricsAccelerators, c::Delegation*, c::Index*);
  NNDYNO_CALL(GetDelegationMetricsAccelerator, c::Delegation*, c::Index, c::AcceleratorDelegation**);
  NNDYNO_CALL(GetAcceleratorDelegationMetricsHardwareType, c::AcceleratorDelegation*, int*);
  NNDYNO_CALL(GetAcceleratorDelegationMetricsDelegatedNodeCount, c::AcceleratorDelegation*, int*);
};

struct Api {
  explicit Api(const std::string& location);

  // Whether the GPU's accelerator is one that needs Vulkan.
  bool has_webgpu() const;

  const Library library;
  const std::string version;
  const std::optional<DelegationApi> delegation;

  NNDYNO_CALL(CreateEnvironment, int, const c::EnvironmentOption*, c::Environment**);
  NNDYNO_CALL(AddEnvironmentOptions, c::Environment*, int, const c::EnvironmentOption*, bool);
  NNDYNO_DESTROY(DestroyEnvironment, c::Environment);

  NNDYNO_CALL(CreateModelFromBuffer, c::Environment*, const void*, std::size_t, c::Model**);
  NNDYNO_DESTROY(DestroyModel, c::Model);
  NNDYNO_CALL(GetNumModelSignatures, c::Model*, c::Index*);
  NNDYNO_CALL(GetModelSignature, c::Model*, c::Index, c::Signature**);
  NNDYNO_CALL(GetNumModelSubgraphs, c::Model*, c::Index*);
  NNDYNO_CALL(GetModelSubgraph, c::Model*, c::Index, c::Subgraph**);
  NNDYNO_CALL(GetSignatureKey, c::Signature*, const char**);
  NNDYNO_CALL(GetSignatureSubgraph, c::Signature*, c::Subgraph**);
  NNDYNO_CALL(GetNumSignatureInputs, c::Signature*, c::Index*);
  NNDYNO_CALL(GetNumSignatureOutputs, c::Signature*, c::Index*);
  NNDYNO_CALL(GetSignatureInputName, c::Signature*, c::Index, const char**);
  NNDYNO_CALL(GetSignatureOutputName, c::Signature*, c::Index, const char**);
  NNDYNO_CALL(GetSignatureInputTensorByIndex, c::Signature*, c::Index, c::Tensor**);
  NNDYNO_CALL(GetSignatureOutputTensorByIndex, c::Signature*, c::Index, c::Tensor**);
  NNDYNO_CALL(GetNumSubgraphOps, c::Subgraph*, c::Index*);
  NNDYNO_CALL(GetSubgraphOp, c::Subgraph*, c::Index, c::Op**);
  NNDYNO_CALL(GetOpCode, c::Op*, int*);
  NNDYNO_CALL(GetNumOpOutputs, c::Op*, c::Index*);
  NNDYNO_CALL(GetOpOutput, c::Op*, c::Index, c::Tensor**);
  NNDYNO_CALL(GetTensorName, c::Tensor*, const char**);
  NNDYNO_CALL(GetRankedTensorType, c::Tensor*, c::TensorType*);
  NNDYNO_CALL(GetQuantizationTypeId, c::Tensor*, int*);
  NNDYNO_CALL(GetPerTensorQuantization, c::Tensor*, c::PerTensor*);
  NNDYNO_CALL(GetPerChannelQuantization, c::Tensor*, c::PerChannel*);

  NNDYNO_CALL(CreateOptions, c::Options**);
  NNDYNO_DESTROY(DestroyOptions, c::Options);
  NNDYNO_CALL(SetOptionsHardwareAccelerators, c::Options*, int);
  NNDYNO_CALL(CreateOpaqueOptions, const char*, void*, void (*)(void*), c::OpaqueOptions**);
  NNDYNO_CALL(AddOpaqueOptions, c::Options*, c::OpaqueOptions*);

  NNDYNO_CALL(CreateCompiledModel, c::Environment*, c::Model*, c::Options*, c::CompiledModel**);
  NNDYNO_DESTROY(DestroyCompiledModel, c::CompiledModel);
  NNDYNO_CALL(GetCompiledModelInputTensorLayout, c::CompiledModel*, c::Index, c::Index, c::Layout*);
  NNDYNO_CALL(GetCompiledModelOutputTensorLayouts, c::CompiledModel*, c::Index, std::size_t, c::Layout*, bool);
  NNDYNO_CALL(CompiledModelResizeInputTensorNonStrict, c::CompiledModel*, c::Index, c::Index, const int*, std::size_t);
  NNDYNO_CALL(GetCompiledModelInputBufferRequirements, c::CompiledModel*, c::Index, c::Index, c::Requirements**);
  NNDYNO_CALL(GetCompiledModelOutputBufferRequirements, c::CompiledModel*, c::Index, c::Index, c::Requirements**);
  NNDYNO_CALL(RunCompiledModel, c::CompiledModel*, c::Index, std::size_t, c::Buffer**, std::size_t, c::Buffer**);

  NNDYNO_CALL(CompiledModelGetProfiler, c::CompiledModel*, c::Profiler**);
  NNDYNO_CALL(StartProfiler, c::Profiler*);
  NNDYNO_CALL(GetNumProfilerEvents, c::Profiler*, int*);
  NNDYNO_CALL(GetProfilerEvents, c::Profiler*, int, c::Event*);

  NNDYNO_CALL(CreateManagedTensorBuffer, c::Environment*, int, const c::TensorType*, std::size_t, c::Buffer**);
  NNDYNO_CALL(CreateManagedTensorBufferFromRequirements, c::Environment*, const c::TensorType*, c::Requirements*,
              c::Buffer**);
  NNDYNO_CALL(GetTensorBufferRequirementsStrides, c::Requirements*, int*, const std::uint32_t**);
  NNDYNO_DESTROY(DestroyTensorBuffer, c::Buffer);
  NNDYNO_CALL(LockTensorBuffer, c::Buffer*, void**, c::LockMode);
  NNDYNO_CALL(UnlockTensorBuffer, c::Buffer*);
};

#undef NNDYNO_CALL
#undef NNDYNO_DESTROY

}  // namespace nndyno::runtimes::litert
