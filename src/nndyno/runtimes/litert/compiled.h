// A graph compiled for an accelerator, with its buffers.
#pragma once

#include "nndyno/runtimes/litert/accelerator.h"
#include "nndyno/runtimes/litert/buffers.h"

namespace nndyno::runtimes::litert {

class Compiled {
 public:
  Compiled(const Api& api, c::Environment* environment, const Graph& graph, const Accelerator& accelerator);

  c::CompiledModel* handle() const { return handle_.get(); }
  bool on_host() const { return on_host_; }

  // Plans memory for inputs of these shapes, unless that is done already.
  void allocate(const std::vector<TensorInfo>& inputs);
  bool is_allocated() const { return allocated_for_.has_value(); }
  // The inputs at their present shapes, or at the file's defaults.
  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;

  void write_inputs(adapter::Inputs inputs);
  void write_inputs(const std::vector<Tensor>& inputs);
  std::vector<Tensor> written_inputs() const;
  // False if the graph must first be given copied outputs.
  [[nodiscard]] bool run() {
    const c::Status status = attempt_run();
    return status == 0 || recover(status);
  }
  void read_outputs(const NndynoSink& sink) const;

  struct Counts {
    int operators = 0;
    int delegated = 0;
  };
  // Over all signatures. A build that does not count tells only if the hardware took everything.
  std::optional<Counts> counts(c::Hardware hardware) const;
  std::vector<c::Event> events() const;

 private:
  c::Status attempt_run() {
    return api_.RunCompiledModel.attempt(handle_.get(), graph_.signature(), inputs_.size(), inputs_.handles(),
                                         outputs_.size(), outputs_.handles());
  }
  bool recover(c::Status status);
  std::vector<TensorInfo> outputs(bool allocating) const;

  const Api& api_;
  const Graph& graph_;
  bool on_host_;
  Owned<c::Options> options_;
  Buffers inputs_;
  Buffers outputs_;
  Owned<c::CompiledModel> handle_;
  std::optional<std::vector<Shape>> allocated_for_;
};

}  // namespace nndyno::runtimes::litert
