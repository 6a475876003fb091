#include "nndyno/runtimes/litert/compiled.h"

#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::litert {
namespace {

constexpr std::size_t kRoomForStrings = 4096;
constexpr std::size_t kMostRoomForStrings = std::size_t{1} << 30;

std::size_t room_for(const TensorInfo& info) { return info.dtype == DType::string ? kRoomForStrings : byte_size(info); }

}  // namespace

Compiled::Compiled(const Api& api, c::Environment* environment, const Graph& graph, const Accelerator& accelerator)
    : api_(api),
      graph_(graph),
      on_host_(accelerator.hardware() == c::cpu),
      options_(options_for(api, accelerator)),
      inputs_(api, environment, graph.inputs().size()),
      outputs_(api, environment, graph.outputs().size()),
      handle_(api.CreateCompiledModel.get(environment, graph.model(), options_.get()), api.DestroyCompiledModel) {
  if (accelerator.profile) api.StartProfiler(api.CompiledModelGetProfiler.get(handle_.get()));
}

std::vector<TensorInfo> Compiled::inputs() const {
  auto infos = graph_.inputs();
  for (c::Index i = 0; i < infos.size(); ++i) {
    infos[i].shape = shape_of(api_.GetCompiledModelInputTensorLayout.get(handle_.get(), graph_.signature(), i));
  }
  return infos;
}

std::vector<TensorInfo> Compiled::outputs() const { return outputs(false); }

std::vector<TensorInfo> Compiled::outputs(bool allocating) const {
  auto infos = graph_.outputs();
  std::vector<c::Layout> layouts(infos.size());
  api_.GetCompiledModelOutputTensorLayouts(handle_.get(), graph_.signature(), layouts.size(), layouts.data(),
                                           allocating);
  for (c::Index i = 0; i < infos.size(); ++i) infos[i].shape = shape_of(layouts[i]);
  return infos;
}

void Compiled::allocate(const std::vector<TensorInfo>& wanted) {
  std::vector<Shape> shapes;
  shapes.reserve(wanted.size());
  for (const TensorInfo& input : wanted) shapes.push_back(input.shape);
  if (shapes == allocated_for_) return;
  allocated_for_.reset();

  c::CompiledModel* const model = handle_.get();
  const c::Index signature = graph_.signature();
  const auto present = inputs();
  for (c::Index i = 0; i < present.size(); ++i) {
    if (present[i].shape == shapes.at(i)) continue;
    const c::Layout layout = type_of(present[i].dtype, shapes[i]).layout;
    api_.CompiledModelResizeInputTensorNonStrict(model, signature, i, layout.dimensions, layout.rank);
  }
  const auto results = outputs(true);
  for (c::Index i = 0; i < wanted.size(); ++i) {
    auto* const needs = on_host_ ? nullptr : api_.GetCompiledModelInputBufferRequirements.get(model, signature, i);
    inputs_.allocate(i, wanted[i], room_for(wanted[i]), needs);
  }
  for (c::Index i = 0; i < results.size(); ++i) {
    auto* const needs = on_host_ ? nullptr : api_.GetCompiledModelOutputBufferRequirements.get(model, signature, i);
    outputs_.allocate(i, results[i], room_for(results[i]), needs);
  }
  allocated_for_ = shapes;
}

void Compiled::write_inputs(adapter::Inputs inputs) {
  check_inputs(inputs, graph_.inputs());
  std::vector<TensorInfo> infos;
  for (const NndynoTensor* input : inputs) infos.push_back(adapter::info_of(*input));
  allocate(infos);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    ByteView data = adapter::data_of(*inputs[i]);
    Bytes strings;
    if (infos[i].dtype == DType::string) {
      data = strings = to_tflite_strings(data);
      inputs_.allocate(i, infos[i], data.size(), nullptr);
    }
    inputs_.with_memory(i, c::write,
                        [&](std::span<std::byte> memory) { std::copy_n(data.data(), data.size(), memory.data()); });
  }
}

void Compiled::write_inputs(const std::vector<Tensor>& inputs) {
  const adapter::TensorViews views(inputs);
  write_inputs({views.data(), views.size()});
}

std::vector<Tensor> Compiled::written_inputs() const {
  std::vector<Tensor> tensors;
  for (const TensorInfo& info : inputs()) {
    inputs_.with_memory(tensors.size(), c::read, [&](ByteView memory) {
      const bool strings = info.dtype == DType::string;
      tensors.push_back({info, strings ? from_tflite_strings(memory) : Bytes(memory.begin(), memory.end())});
    });
  }
  return tensors;
}

// Outputs go to buffers that we provide. Where the data made one too large for its buffer, make room and run again.
bool Compiled::recover(c::Status status) {
  while (status != 0) {
    const std::string reason = take_complaints();
    if (mentions_any(reason, {"allocation_type"})) return false;
    if (!mentions_any(reason, {"too small"})) throw error_of(status, reason);
    if (graph_.has_state()) {
      throw Error(ErrorKind::unsupported,
                  "an output outgrew its buffer, and a run that keeps state cannot be repeated");
    }
    bool grew = false;
    const auto results = outputs();
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::size_t room = outputs_.capacity(i);
      const bool strings = results[i].dtype == DType::string && room < kMostRoomForStrings;
      const std::size_t needed = strings ? room * 8 : room_for(results[i]);
      if (needed <= room) continue;
      outputs_.allocate(i, results[i], needed, nullptr);
      grew = true;
    }
    if (!grew) throw error_of(status, reason);
    status = attempt_run();
  }
  return true;
}

void Compiled::read_outputs(const NndynoSink& sink) const {
  const auto results = outputs();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const TensorInfo& info = results[i];
    if (info.dtype != DType::string && byte_size(info) > outputs_.capacity(i)) {
      throw Error(ErrorKind::failed, "output '" + info.name + "' outgrew its buffer");
    }
    outputs_.with_memory(i, c::read, [&](ByteView memory) {
      if (info.dtype == DType::string) {
        adapter::send(sink, info, from_tflite_strings(memory));
      } else {
        adapter::send(sink, info, memory.first(byte_size(info)));
      }
    });
  }
}

std::optional<Compiled::Counts> Compiled::counts(c::Hardware hardware) const {
  if (!api_.delegation) {
    const Function<c::CompiledModel*, bool*> took_all(
        api_.library,
        hardware == c::cpu ? "LiteRtCompiledModelIsFullyAccelerated" : "LiteRtCompiledModelIsNonCpuFullyAccelerated");
    const auto all = static_cast<int>(graph_.operator_count());
    return took_all.get(handle_.get()) ? std::optional(Counts{all, all}) : std::nullopt;
  }
  const DelegationApi& api = *api_.delegation;
  c::Delegation* const delegation = api.CompiledModelGetDelegationMetrics.get(handle_.get());
  Counts counts{.operators = api.GetDelegationMetricsTotalNodeCount.get(delegation)};
  for (c::Index i = 0; i < api.GetNumDelegationMetricsAccelerators.get(delegation); ++i) {
    auto* const part = api.GetDelegationMetricsAccelerator.get(delegation, i);
    if ((api.GetAcceleratorDelegationMetricsHardwareType.get(part) & hardware) == 0) continue;
    counts.delegated += api.GetAcceleratorDelegationMetricsDelegatedNodeCount.get(part);
  }
  return counts;
}

std::vector<c::Event> Compiled::events() const {
  c::Profiler* const profiler = api_.CompiledModelGetProfiler.get(handle_.get());
  std::vector<c::Event> events(api_.GetNumProfilerEvents.get(profiler));
  if (!events.empty()) api_.GetProfilerEvents(profiler, events.size(), events.data());
  return events;
}

}  // namespace nndyno::runtimes::litert
