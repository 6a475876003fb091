#include "nndyno/runtimes/openvino/loop.h"

#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/openvino/tensors.h"

namespace nndyno::runtimes::openvino {
namespace {

// A request owns its outputs, and writes over them in its next run. So where any is fed back two take turns, each
// reading the other's.
class Loop final : public Looped {
 public:
  Loop(const Api& api, ov_compiled_model_t* compiled, Ports inputs, Ports outputs, const Feedback& feedback)
      : api_(api), compiled_(compiled), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
    for (const adapter::Feedback& each : feedback) {
      if (each.in_place) throw Error(ErrorKind::unsupported, "OpenVINO cannot write an output over an input");
      if (each.keeping == NNDYNO_FED_BACK)
        caches_.push_back({each.input, inputs_.place_of(each.input.name), outputs_.place_of(each.output)});
    }
    requests_.push_back(new_request());
    if (!caches_.empty()) requests_.push_back(new_request());
    empty_caches();
  }

  std::vector<TensorInfo> inputs() override { return inputs_.others; }
  std::vector<TensorInfo> outputs() override { return outputs_.others; }

  // With no cache among its tensors the model may have one inside, which only a new request is without.
  void reset() override {
    if (caches_.empty()) requests_.front() = new_request();
    empty_caches();
  }

  void write_inputs(adapter::Inputs inputs) override {
    check_inputs(inputs, inputs_.others);
    for (std::size_t i = 0; i < inputs.size(); ++i) set(next(), inputs_.places[i], copy_of(*inputs[i]).get());
  }

  void hold(const NndynoTensor& input, adapter::Model* from, const std::string& name) override {
    const Loop* const other = dynamic_cast<Loop*>(from);
    const auto tensor = other != nullptr ? other->output(other->outputs_.place_of(name)) : copy_of(input);
    for (const auto& request : requests_) set(request.get(), inputs_.place_of(input.name), tensor.get());
  }

  void run() override {
    api_.check(api_.infer_request_infer(next()));
    std::swap(requests_.front(), requests_.back());
    for (const Cache& cache : caches_) set(next(), cache.input, output(cache.output).get());
  }

  void read_outputs(const NndynoSink& sink) override {
    for (const std::size_t i : outputs_.places) send_tensor(api_, output(i).get(), outputs_.all[i], sink);
  }

 private:
  struct Cache {
    TensorInfo first;
    std::size_t input;
    std::size_t output;
  };

  Owned<ov_infer_request_t> new_request() const {
    return {api_.get<ov_infer_request_t*>(api_.compiled_model_create_infer_request, compiled_),
            api_.infer_request_free};
  }

  ov_infer_request_t* next() const { return requests_.front().get(); }

  Owned<ov_tensor_t> output(std::size_t index) const {
    return {api_.get<ov_tensor_t*>(api_.infer_request_get_output_tensor_by_index, requests_.back().get(), index),
            api_.tensor_free};
  }

  Owned<ov_tensor_t> copy_of(const NndynoTensor& input) const {
    Owned<ov_tensor_t> tensor = new_tensor(api_, input);
    std::ranges::copy(adapter::data_of(input),
                      static_cast<std::byte*>(api_.get<void*>(api_.tensor_data, tensor.get())));
    return tensor;
  }

  void set(ov_infer_request_t* request, std::size_t index, const ov_tensor_t* tensor) const {
    api_.check(api_.infer_request_set_input_tensor_by_index(request, index, tensor));
  }

  void empty_caches() {
    for (const Cache& cache : caches_) {
      const Bytes zeros(byte_size(cache.first));
      set(next(), cache.input, copy_of(*adapter::TensorView(cache.first, zeros).get()).get());
    }
  }

  const Api& api_;
  ov_compiled_model_t* compiled_;
  Ports inputs_;
  Ports outputs_;
  std::vector<Cache> caches_;
  std::vector<Owned<ov_infer_request_t>> requests_;
};

}  // namespace

std::unique_ptr<adapter::Model> loop_of(const Api& api, ov_compiled_model_t* compiled, Ports inputs, Ports outputs,
                                        const Feedback& feedback) {
  return std::make_unique<Loop>(api, compiled, std::move(inputs), std::move(outputs), feedback);
}

}  // namespace nndyno::runtimes::openvino
