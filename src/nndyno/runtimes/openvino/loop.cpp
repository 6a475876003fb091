#include "nndyno/runtimes/openvino/loop.h"

#include <array>

#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/openvino/tensors.h"

namespace nndyno::runtimes::openvino {
namespace {

// A request owns its outputs, and writes over them in its next run. So two take turns, each reading the other's.
class Loop final : public Looped {
 public:
  Loop(const Api& api, ov_compiled_model_t* compiled, Ports inputs, Ports outputs, const Feedback& feedback)
      : api_(api),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        feedback_(feedback),
        requests_{new_request(compiled), new_request(compiled)} {
    for (std::size_t i = 0; i < feedback.size(); ++i) {
      if (feedback[i].in_place) throw Error(ErrorKind::unsupported, "OpenVINO cannot write an output over an input");
      targets_.push_back(std::ranges::find(inputs_.fed, i) - inputs_.fed.begin());
    }
    reset();
  }

  std::vector<TensorInfo> inputs() override { return inputs_.others; }
  std::vector<TensorInfo> outputs() override { return outputs_.others; }

  void reset() override {
    for (std::size_t i = 0; i < feedback_.size(); ++i) {
      const TensorInfo& info = feedback_[i].input;
      const Bytes zeros(byte_size(info));
      write(targets_[i], *adapter::TensorView(info, zeros).get());
    }
  }

  void write_inputs(adapter::Inputs inputs) override {
    check_inputs(inputs, inputs_.others);
    for (std::size_t i = 0; i < inputs.size(); ++i) write(inputs_.places[i], *inputs[i]);
  }

  void run() override {
    api_.check(api_.infer_request_infer(next()));
    std::swap(requests_[0], requests_[1]);
    for (std::size_t i = 0; i < outputs_.all.size(); ++i) {
      if (const auto fed = outputs_.fed[i])
        api_.check(api_.infer_request_set_input_tensor_by_index(next(), targets_[*fed], output(i).get()));
    }
  }

  void read_outputs(const NndynoSink& sink) override {
    for (const std::size_t i : outputs_.places) send_tensor(api_, output(i).get(), outputs_.all[i], sink);
  }

 private:
  Owned<ov_infer_request_t> new_request(ov_compiled_model_t* compiled) const {
    return {api_.get<ov_infer_request_t*>(api_.compiled_model_create_infer_request, compiled), api_.infer_request_free};
  }

  ov_infer_request_t* next() const { return requests_[0].get(); }

  Owned<ov_tensor_t> output(std::size_t index) const {
    return {api_.get<ov_tensor_t*>(api_.infer_request_get_output_tensor_by_index, requests_[1].get(), index),
            api_.tensor_free};
  }

  void write(std::size_t index, const NndynoTensor& input) {
    const Owned<ov_tensor_t> tensor = new_tensor(api_, input);
    std::ranges::copy(adapter::data_of(input),
                      static_cast<std::byte*>(api_.get<void*>(api_.tensor_data, tensor.get())));
    api_.check(api_.infer_request_set_input_tensor_by_index(next(), index, tensor.get()));
  }

  const Api& api_;
  Ports inputs_;
  Ports outputs_;
  Feedback feedback_;
  std::vector<std::size_t> targets_;  // the input of each tensor that is fed back
  std::array<Owned<ov_infer_request_t>, 2> requests_;
};

}  // namespace

std::unique_ptr<adapter::Model> loop_of(const Api& api, ov_compiled_model_t* compiled, Ports inputs, Ports outputs,
                                        const Feedback& feedback) {
  return std::make_unique<Loop>(api, compiled, std::move(inputs), std::move(outputs), feedback);
}

}  // namespace nndyno::runtimes::openvino
