#include "nndyno/runtimes/onnxruntime/binding.h"

#include "nndyno/runtimes/onnxruntime/plugins.h"
#include "nndyno/runtimes/onnxruntime/values.h"

namespace nndyno::runtimes::ort {

Binding::Binding(const Api& api, const Session& session) : api_(api), session_(session) {
  const auto ports = [&](const std::vector<TensorInfo>& infos, auto locate) {
    std::vector<const OrtMemoryInfo*> memories(infos.size());
    if (!infos.empty()) api.check(locate(session.get(), memories.data(), memories.size()));
    std::vector<Port> all;
    all.reserve(infos.size());
    for (const TensorInfo& info : infos) all.push_back({info, memories[all.size()]});
    return all;
  };
  inputs_ = ports(inputs_of(api, session.get()), api->SessionGetMemoryInfoForInputs);
  outputs_ = ports(outputs_of(api, session.get()), api->SessionGetMemoryInfoForOutputs);
}

std::unique_ptr<Binding> Binding::of(const Api& api, const Session& session) try {
  if (session.provider().is_cpu() || !api.since(kHasPlugins)) return nullptr;
  const auto turn = session.take_turn();
  std::unique_ptr<Binding> self(new Binding(api, session));
  const OrtMemoryInfo* accelerator = nullptr;
  for (const auto* ports : {&self->inputs_, &self->outputs_}) {
    for (const Port& port : *ports) {
      if (element_size(port.info.dtype) == 0) return nullptr;
      if (!self->on_host(port.memory)) accelerator = port.memory;
    }
  }
  if (accelerator == nullptr) return nullptr;
  const TensorInfo number{.dtype = DType::float32, .shape = {1}};
  self->token_ = new_value(api, number, self->allocator_for(accelerator));
  self->token_on_host_ = new_value(api, number, api.allocator());
  self->copy(self->token_.get(), self->token_on_host_.get());
  self->binding_.reset(api.get<OrtIoBinding*>(api->CreateIoBinding, session.get()));
  return self;
} catch (const Error&) {
  return nullptr;  // the run then does the copying, and the result says so
}

bool Binding::on_host(const OrtMemoryInfo* memory) const {
  auto type = OrtMemoryInfoDeviceType_CPU;
  if (memory != nullptr) api_->MemoryInfoGetDeviceType(memory, &type);
  return type == OrtMemoryInfoDeviceType_CPU;
}

bool Binding::all_on_accelerator() const {
  const auto stays = [&](const Port& port) { return on_host(port.memory); };
  return std::ranges::none_of(inputs_, stays) && std::ranges::none_of(outputs_, stays);
}

OrtAllocator* Binding::allocator_for(const OrtMemoryInfo* memory) {
  if (on_host(memory)) return api_.allocator();
  for (const auto& [known, allocator] : allocators_) {
    if (api_.get<int>(api_->CompareMemoryInfo, known, memory) == 0) return allocator.get();
  }
  Owned<OrtAllocator> made(api_.get<OrtAllocator*>(api_->CreateAllocator, session_.get(), memory),
                           api_->ReleaseAllocator);
  return allocators_.emplace_back(memory, std::move(made)).second.get();
}

void Binding::copy(const OrtValue* from, OrtValue* to) const {
  api_.check(api_->CopyTensors(api_.environment(), &from, &to, nullptr, 1));
}

// WebGPU's calls return once the work is queued, and only a copy to the host waits for the queue.
void Binding::wait() const {
  if (session_.provider().name == "webgpu") copy(token_.get(), token_on_host_.get());
}

void Binding::write_inputs(adapter::Inputs inputs) {
  const auto turn = session_.take_turn();
  const bool first = values_.empty();
  const bool captured = !first && session_.captures_graph();  // it replays the work on the same addresses
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo info = adapter::info_of(*inputs[i]);
    if (values_.size() == i) values_.emplace_back(nullptr, api_->ReleaseValue);
    if (!values_[i] || info_of(api_, values_[i].get(), "").shape != info.shape) {
      if (captured)
        throw Error(ErrorKind::unsupported,
                    "with graph_capture, input '" + inputs_[i].info.name + "' must keep its shape");
      values_[i] = new_value(api_, info, allocator_for(inputs_[i].memory));
    }
    if (on_host(inputs_[i].memory)) {
      fill_value(api_, values_[i].get(), *inputs[i]);
    } else if (inputs[i]->data_size > 0) {
      copy(view_of(api_, *inputs[i]).get(), values_[i].get());
    }
    api_.check(api_->BindInput(binding_.get(), inputs_[i].info.name.c_str(), values_[i].get()));
  }
  for (std::size_t i = 0; i < outputs_.size() && !captured; ++i) release_output(i);
  wait();
}

void Binding::release_output(std::size_t index) {
  const auto& [info, memory] = outputs_[index];
  api_.check(
      api_->BindOutputToDevice(binding_.get(), info.name.c_str(), on_host(memory) ? api_.host_memory() : memory));
}

void Binding::run() {
  const auto turn = session_.take_turn();
  api_.check(api_->RunWithBinding(session_.get(), nullptr, binding_.get()));
  wait();
}

void Binding::read_outputs(const NndynoSink& sink) const {
  const auto turn = session_.take_turn();
  OrtValue** list = nullptr;
  const auto count = api_.get<std::size_t>(api_->GetBoundOutputValues, binding_.get(), api_.allocator(), &list);
  std::vector<Owned<OrtValue>> values;
  for (OrtValue* value : std::span(list, count)) values.emplace_back(value, api_->ReleaseValue);
  api_.allocator()->Free(api_.allocator(), static_cast<void*>(list));

  for (std::size_t i = 0; i < values.size(); ++i) {
    const TensorInfo info = info_of(api_, values[i].get(), outputs_[i].info.name);
    if (!on_host(outputs_[i].memory)) {
      Owned<OrtValue> on_host = new_value(api_, info, api_.allocator());
      if (byte_size(info) > 0) copy(values[i].get(), on_host.get());
      values[i] = std::move(on_host);
    }
    send_value(api_, values[i].get(), info.name, sink);
  }
}

}  // namespace nndyno::runtimes::ort
