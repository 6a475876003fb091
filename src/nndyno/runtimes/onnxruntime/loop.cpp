#include "nndyno/runtimes/onnxruntime/loop.h"

#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/onnxruntime/plugins.h"
#include "nndyno/runtimes/onnxruntime/values.h"

namespace nndyno::runtimes::ort {
namespace {

class Loop final : public Looped {
 public:
  Loop(const Api& api, const Session& session, const Feedback& feedback, bool copies)
      : api_(api),
        session_(session),
        feedback_(feedback),
        inputs_(Ports::of_inputs(inputs_of(api, session.get()), feedback)),
        outputs_(Ports::of_outputs(outputs_of(api, session.get()), feedback)),
        host_(api.host_memory()),
        homes_(feedback.size(), host_),
        names_(feedback.size()),
        origins_(outputs_.all.size(), host_),
        binding_(api.get<OrtIoBinding*>(api->CreateIoBinding, session.get()), api->ReleaseIoBinding) {
    if (session.captures_graph())
      throw Error(ErrorKind::unsupported, "graph_capture needs fixed shapes, and a language model's mask grows");
    std::vector<const OrtMemoryInfo*> places(inputs_.all.size(), host_);
    std::vector<const OrtMemoryInfo*> origins(outputs_.all.size(), host_);
    if (!session.provider().is_cpu() && api.since(kHasPlugins)) {
      api.check(api->SessionGetMemoryInfoForInputs(session.get(), places.data(), places.size()));
      api.check(api->SessionGetMemoryInfoForOutputs(session.get(), origins.data(), origins.size()));
    }
    for (std::size_t i = 0; i < origins.size(); ++i) {
      const bool away = origins[i] != nullptr && !on_host(origins[i]);
      if (away && is(i, NNDYNO_KEPT)) homes_[*outputs_.fed[i]] = origins[i];
      // Only CUDA's addresses are plain, so that a part of a tensor can be copied.
      if (away && copies && session.provider().uses_cuda()) origins_[i] = origins[i];
      if (!is(i, NNDYNO_DROPPED)) bound_.push_back(i);
    }
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (!inputs_.fed[i]) continue;
      names_[*inputs_.fed[i]] = inputs_.all[i].name;
      if (places[i] != nullptr && !on_host(places[i])) homes_[*inputs_.fed[i]] = places[i];
    }
    reset();
  }

  std::vector<TensorInfo> inputs() override { return inputs_.others; }
  std::vector<TensorInfo> outputs() override { return outputs_.others; }

  void reset() override {
    const auto turn = session_.take_turn();
    api_->ClearBoundInputs(binding_.get());
    api_->ClearBoundOutputs(binding_.get());
    results_.clear();
    allocators_.clear();
    for (const std::size_t i : bound_) {
      const auto fed = outputs_.fed[i];
      if (!is(i, NNDYNO_FED_BACK)) {
        bind_afresh(i);
        continue;
      }
      const Owned<OrtValue> value = first_value(*fed);
      api_.check(api_->BindInput(binding_.get(), names_[*fed].c_str(), value.get()));
      if (in_place(i)) {
        api_.check(api_->BindOutput(binding_.get(), outputs_.all[i].name.c_str(), value.get()));
      } else {
        bind_afresh(i);
      }
    }
  }

  void write_inputs(adapter::Inputs inputs) override {
    check_inputs(inputs, inputs_.others);
    const auto turn = session_.take_turn();
    for (std::size_t i = 0; i < inputs.size(); ++i) write(inputs_.others[i].name, *inputs[i]);
  }

  void hold(const NndynoTensor& input, adapter::Model* from, const std::string& output) override {
    const auto turn = session_.take_turn();
    const std::string& name = inputs_.all[inputs_.place_of(input.name)].name;
    if (from == nullptr) return write(name, input);
    const Loop& other = dynamic_cast<Loop&>(*from);
    api_.check(api_->BindInput(binding_.get(), name.c_str(), other.results_.at(other.outputs_.place_of(output)).get()));
  }

  void run() override {
    const auto turn = session_.take_turn();
    results_.clear();
    api_.check(api_->RunWithBinding(session_.get(), nullptr, binding_.get()));
    api_.check(api_->SynchronizeBoundOutputs(binding_.get()));
    OrtValue** values = nullptr;
    std::size_t count = 0;
    api_.check(api_->GetBoundOutputValues(binding_.get(), api_.allocator(), &values, &count));
    for (std::size_t i = 0; i < count; ++i)
      results_.emplace(bound_.at(i), Owned<OrtValue>(values[i], api_->ReleaseValue));
    api_.check(api_->AllocatorFree(api_.allocator(), static_cast<void*>(values)));
    for (const auto& [i, value] : results_) {
      if (in_place(i)) continue;
      if (is(i, NNDYNO_FED_BACK))
        api_.check(api_->BindInput(binding_.get(), names_[*outputs_.fed[i]].c_str(), value.get()));
      bind_afresh(i);
    }
  }

  void read_outputs(const NndynoSink& sink) override {
    const std::int64_t rows = adapter::widened(&sink).last_rows;
    for (const std::size_t i : outputs_.places) {
      const std::string& name = outputs_.all[i].name;
      OrtValue* value = results_.at(i).get();
      const Owned<OrtValue> tail = last_rows_of(api_, value, origins_[i], rows);
      if (tail) value = tail.get();
      Owned<OrtValue> copy(nullptr, api_->ReleaseValue);
      if (origins_[i] != host_) {
        const OrtValue* const from = value;
        copy = new_value(api_, info_of(api_, from, name), api_.allocator());
        value = copy.get();
        api_.check(api_->CopyTensors(api_.environment(), &from, &value, nullptr, 1));
      }
      send_value(api_, value, name, sink);
    }
  }

 private:
  bool on_host(const OrtMemoryInfo* place) const {
    OrtMemoryInfoDeviceType type{};
    api_->MemoryInfoGetDeviceType(place, &type);
    return type == OrtMemoryInfoDeviceType_CPU;
  }

  void write(const std::string& name, const NndynoTensor& input) {
    const Owned<OrtValue> value = new_value(api_, input);
    fill_value(api_, value.get(), input);
    api_.check(api_->BindInput(binding_.get(), name.c_str(), value.get()));
  }

  bool is(std::size_t output, NndynoKeeping keeping) const {
    return outputs_.fed[output] && feedback_[*outputs_.fed[output]].keeping == keeping;
  }

  bool in_place(std::size_t output) const { return outputs_.fed[output] && feedback_[*outputs_.fed[output]].in_place; }

  // The next run allocates it, in the shape that it then has.
  void bind_afresh(std::size_t output) {
    const auto fed = outputs_.fed[output];
    api_.check(api_->BindOutputToDevice(binding_.get(), outputs_.all[output].name.c_str(),
                                        fed ? homes_[*fed] : origins_[output]));
  }

  // On a GPU it is not cleared: only attention that never reads past the tokens so far runs in place.
  Owned<OrtValue> first_value(std::size_t fed) {
    const TensorInfo& info = feedback_[fed].input;
    if (homes_[fed] != host_ && feedback_[fed].in_place) {
      allocators_.emplace_back(api_.get<OrtAllocator*>(api_->CreateAllocator, session_.get(), homes_[fed]),
                               api_->ReleaseAllocator);
      return new_value(api_, info, allocators_.back().get());
    }
    Owned<OrtValue> value = new_value(api_, info, api_.allocator());
    std::fill_n(static_cast<std::byte*>(api_.get<void*>(api_->GetTensorMutableData, value.get())), byte_size(info),
                std::byte{});
    return value;
  }

  const Api& api_;
  const Session& session_;
  Feedback feedback_;
  Ports inputs_;
  Ports outputs_;
  const OrtMemoryInfo* host_;
  std::vector<const OrtMemoryInfo*> homes_;    // where each tensor of the feedback stays
  std::vector<std::string> names_;             // of their inputs
  std::vector<const OrtMemoryInfo*> origins_;  // where each of the other outputs stays until it is read
  std::vector<Owned<OrtAllocator>> allocators_;
  Owned<OrtIoBinding> binding_;
  std::vector<std::size_t> bound_;  // the outputs that are wanted
  std::map<std::size_t, Owned<OrtValue>> results_;
};

}  // namespace

std::unique_ptr<adapter::Model> loop_of(const Api& api, const Session& session, const Feedback& feedback, bool copies) {
  return std::make_unique<Loop>(api, session, feedback, copies);
}

}  // namespace nndyno::runtimes::ort
