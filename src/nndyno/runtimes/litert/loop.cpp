#include "nndyno/runtimes/litert/loop.h"

#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::litert {
namespace {

class Loop final : public Looped {
 public:
  Loop(const Api& api, c::Environment* environment, const Graph& graph, const Compiled& compiled,
       const Feedback& feedback)
      : api_(api),
        environment_(environment),
        graph_(graph),
        compiled_(compiled),
        feedback_(feedback),
        past_(api, environment, feedback.size()),
        present_(api, environment, feedback.size()) {
    if (!compiled.on_host() && std::ranges::any_of(feedback, &adapter::Feedback::in_place))
      throw Error(ErrorKind::unsupported, "only the CPU writes an output over an input");
    choose(graph.signature());
    for (std::size_t i = 0; i < method_->inputs.all.size(); ++i) {
      const auto fed = method_->inputs.fed[i];
      if (!fed) continue;
      const TensorInfo& info = method_->inputs.all[i];
      past_.allocate(*fed, info, byte_size(info), input_needs(i));
      if (!feedback[*fed].in_place) present_.allocate(*fed, info, byte_size(info), input_needs(i));
    }
    reset();
  }

  void choose_method(const std::string& name) override { choose(graph_.signature_named(name)); }
  std::vector<TensorInfo> inputs() override { return method_->inputs.others; }
  std::vector<TensorInfo> outputs() override { return method_->outputs.others; }

  void reset() override {
    for (std::size_t i = 0; i < past_.size(); ++i)
      past_.with_memory(i, c::write, [](std::span<std::byte> memory) { std::ranges::fill(memory, std::byte{}); });
  }

  void write_inputs(adapter::Inputs inputs) override {
    forget_complaints();
    check_inputs(inputs, method_->inputs.others);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ByteView data = adapter::data_of(*inputs[i]);
      const std::size_t place = method_->inputs.places[i];
      if (data.size() != method_->written.capacity(place))
        throw bad_input("input '" + method_->inputs.all[place].name + "' is " + type_text(method_->inputs.all[place]));
      method_->written.with_memory(place, c::write,
                                   [&](std::span<std::byte> memory) { std::ranges::copy(data, memory.begin()); });
    }
  }

  void run() override {
    const auto handles = [&](const Ports& ports, Buffers& own, bool outputs) {
      std::vector<c::Buffer*> all(own.handles(), own.handles() + own.size());
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (const auto fed = ports.fed[i])
          all[i] = (outputs && !feedback_[*fed].in_place ? present_ : past_).handles()[*fed];
      }
      return all;
    };
    auto inputs = handles(method_->inputs, method_->written, false);
    auto outputs = handles(method_->outputs, method_->read, true);
    api_.RunCompiledModel(compiled_.handle(), signature_, inputs.size(), inputs.data(), outputs.size(), outputs.data());
    for (std::size_t i = 0; i < feedback_.size(); ++i) {
      if (!feedback_[i].in_place) std::swap(past_.handles()[i], present_.handles()[i]);
    }
  }

  void read_outputs(const NndynoSink& sink) override {
    for (const std::size_t i : method_->outputs.places)
      method_->read.with_memory(i, c::read,
                                [&](ByteView memory) { adapter::send(sink, method_->outputs.all[i], memory); });
  }

 private:
  // A signature, with buffers for the tensors that are not fed back.
  struct Method {
    Method(const Loop& loop, c::Index signature)
        : inputs(Ports::of_inputs(loop.graph_.inputs_of(signature), loop.feedback_)),
          outputs(Ports::of_outputs(loop.graph_.outputs_of(signature), loop.feedback_)),
          written(loop.api_, loop.environment_, inputs.all.size()),
          read(loop.api_, loop.environment_, outputs.all.size()) {}

    Ports inputs;
    Ports outputs;
    Buffers written;
    Buffers read;
  };

  c::Requirements* input_needs(c::Index input) const {
    if (compiled_.on_host()) return nullptr;
    return api_.GetCompiledModelInputBufferRequirements.get(compiled_.handle(), signature_, input);
  }

  c::Requirements* output_needs(c::Index output) const {
    if (compiled_.on_host()) return nullptr;
    return api_.GetCompiledModelOutputBufferRequirements.get(compiled_.handle(), signature_, output);
  }

  void choose(c::Index signature) {
    const auto [place, fresh] = methods_.try_emplace(signature, *this, signature);
    method_ = &place->second;
    signature_ = signature;
    if (!fresh) return;
    auto& [inputs, outputs, written, read] = *method_;
    for (const Ports* ports : {&inputs, &outputs}) {
      if (!std::ranges::all_of(ports->all, is_static, &TensorInfo::shape))
        throw Error(ErrorKind::unsupported, "on LiteRT, nndyno feeds back only in signatures of fixed shapes");
    }
    for (const std::size_t i : inputs.places)
      written.allocate(i, inputs.all[i], byte_size(inputs.all[i]), input_needs(i));
    for (const std::size_t i : outputs.places)
      read.allocate(i, outputs.all[i], byte_size(outputs.all[i]), output_needs(i));
  }

  const Api& api_;
  c::Environment* environment_;
  const Graph& graph_;
  const Compiled& compiled_;
  Feedback feedback_;
  Buffers past_;
  Buffers present_;  // none for those in place
  std::map<c::Index, Method> methods_;
  Method* method_ = nullptr;
  c::Index signature_ = 0;
};

}  // namespace

std::unique_ptr<adapter::Model> loop_of(const Api& api, c::Environment* environment, const Graph& graph,
                                        const Compiled& compiled, const Feedback& feedback) {
  return std::make_unique<Loop>(api, environment, graph, compiled, feedback);
}

}  // namespace nndyno::runtimes::litert
