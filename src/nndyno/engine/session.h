#pragma once

#include <algorithm>
#include <functional>

#include "nndyno/engine/plan.h"

namespace nndyno {

struct SessionOptions {
  // Given the inputs as the model declares them, returns them with the shapes that they will have, or none if those
  // will vary. Some runtimes compile for them.
  std::function<std::vector<TensorInfo>(const std::vector<TensorInfo>&)> shapes;
  std::optional<std::string> cache_dir;
  bool profile = false;
  bool observe = false;
  bool meter_memory = true;
};

// A job's model, compiled in a worker.
class Session {
 public:
  // Starts a fresh worker, loads and compiles. Notes the runtime in the job's result.
  Session(Device& device, Job& job, const SessionOptions& options = {});

  // The same in a worker that has the job's runtime open already.
  Session(RuntimeWorker started, Device& device, Job& job, const SessionOptions& options = {});

  // That in two steps, for one who wants the worker back should the second fail.
  Session(RuntimeWorker started, Job& job) : started_(std::move(started)), job_(&job) {}
  void load(Device& device, const SessionOptions& options);

  // Asks what is in force and notes it in the job's result, with a warning where that is less than was asked.
  // Throws if the user named an accelerator that took nothing. It can be slow, and can leave memory behind.
  const InForce& explain();

  std::vector<Tensor> infer(std::vector<Tensor> inputs);
  // To one run, or to all the chunks of a stream's clip. Their inputs may be in any order.
  std::vector<Tensor> answer(std::vector<protocol::Step> steps, bool streamed);
  // Runs a stream's chunks, and gives each the state that it then had as inputs of its own.
  void settle_states(std::vector<protocol::Step>& steps);

  Worker& worker() { return started_.worker; }
  const RuntimeInfo& runtime() const { return started_.runtime; }

  // As the model declares them. Names of dimensions and quantisation that the runtime drops come from the file.
  const std::vector<TensorInfo>& inputs() const { return inputs_; }
  const std::vector<TensorInfo>& outputs() const { return outputs_; }

  // Whether the model has only the shapes that it was compiled for.
  bool fixed_shapes() const { return fixed_shapes_; }

  Duration load_time() const { return load_time_; }
  Duration compile_time() const { return compile_time_; }

  // Gives the worker up, for another model.
  RuntimeWorker release() && { return std::move(started_); }

 private:
  std::vector<protocol::Inference> run_in_order(std::vector<protocol::Step>& steps);

  RuntimeWorker started_;
  Job* job_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  bool fixed_shapes_ = false;
  Duration load_time_{};
  Duration compile_time_{};
};

protocol::Load load_request(const Job& job, Device& device);

// The inputs with their shapes, if those are the same in every step.
template <class Steps>
std::vector<TensorInfo> common_shapes(Steps&& steps) {
  const std::vector<Tensor>& first = std::ranges::begin(steps)->inputs;
  const auto shape = [](const Tensor& tensor) -> const Shape& { return tensor.info.shape; };
  const auto same = [&](const auto& step) { return std::ranges::equal(step.inputs, first, {}, shape, shape); };
  return std::ranges::all_of(steps, same) ? infos_of(first) : std::vector<TensorInfo>();
}

// With the names that the model gives their dimensions, by which a runtime may fix them.
std::vector<TensorInfo> with_dim_names(std::vector<TensorInfo> inputs, const std::vector<TensorInfo>& declared);

// Gives outputs that a worker sent the quantisation that the session knows them to have.
void add_quantization(std::vector<Tensor>& outputs, const std::vector<TensorInfo>& declared);

}  // namespace nndyno
