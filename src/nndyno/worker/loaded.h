// The caller's side of adapter/adapter.h. A status other than NNDYNO_OK is thrown as an Error.
#pragma once

#include <functional>
#include <memory>

#include "nndyno/adapter/implement.h"
#include "nndyno/os/file.h"
#include "nndyno/protocol/messages.h"

namespace nndyno::worker {

// Gathers what an adapter sends during one call.
class Inbox {
 public:
  Inbox();
  Inbox(const Inbox&) = delete;

  const NndynoSink* sink() const { return &sink_; }
  void want_last_rows(std::int64_t rows) { sink_.last_rows = rows; }

  void check(NndynoStatus status) {
    if (status != NNDYNO_OK) [[unlikely]]
      fail(status);
  }

  RuntimeInfo description;
  InForce in_force;
  std::vector<OperatorTime> times;
  std::vector<Tensor> tensors;
  std::size_t tensor_count = 0;                     // tensors beyond it are old, and kept for their buffers
  std::size_t sent_count = 0;                       // with those that were not wanted
  protocol::ReadOutputs wanted;                     // what is left of it
  std::function<void(const NndynoTensor&)> reader;  // takes the one wanted tensor, in place of `tensors`

 private:
  [[noreturn]] void fail(NndynoStatus status);

  NndynoSink sink_;
  std::string error_;
  std::optional<std::int64_t> runtime_code_;
};

// It stays open until the process ends: few runtimes survive being unloaded.
class LoadedRuntime {
 public:
  LoadedRuntime(const std::string& adapter_path, const std::string& location);

  const RuntimeInfo& info() const { return info_; }

 private:
  friend class LoadedModel;

  NndynoAdapter table_{};
  NndynoRuntime* handle_ = nullptr;
  RuntimeInfo info_;
};

class LoadedModel {
 public:
  LoadedModel(const LoadedRuntime& runtime, const protocol::ModelLoad& load);
  // One of the worker's own making, which keeps `parts` up to date.
  LoadedModel(std::unique_ptr<adapter::Model> model, const protocol::PartTimes& parts);
  LoadedModel(const LoadedModel&) = delete;
  ~LoadedModel();

  // A second handle on this compiled model, for another thread. It must not outlive this one.
  std::unique_ptr<LoadedModel> share();

  // The same, with these tensors kept by the runtime.
  std::unique_ptr<LoadedModel> feed_back(const std::vector<adapter::Feedback>& feedback);
  void choose_method(const std::string& name);
  void hold(const Tensor& input);
  void hold(const protocol::Carry& carry, LoadedModel& from);

  void compile(const protocol::Compile& compile);
  InForce in_force();
  std::vector<TensorInfo> inputs() { return infos_of(tensors_from(table_.list_inputs)); }
  std::vector<TensorInfo> outputs();

  // Where the last call was a run, its outputs take the place of the inputs that are carried.
  void write_inputs(const adapter::TensorViews& inputs, std::span<const protocol::Carry> carry = {}) {
    write_inputs({inputs.data(), inputs.size()}, carry);
  }
  void write_inputs(adapter::Inputs inputs, std::span<const protocol::Carry> carry = {});
  void run() {
    inbox_.check(table_.run(handle_, inbox_.sink()));
    has_outputs_ = true;
  }
  // Of the last run. Null unless the model is in parts.
  const protocol::PartTimes* part_times() const { return parts_; }

  // Valid until the next call, which reuses the buffers.
  const std::vector<Tensor>& read_outputs(protocol::ReadOutputs wanted = {});
  // The same, into the buffers of `spare`.
  std::vector<Tensor> take_outputs(std::vector<Tensor> spare);
  // Shows one output where it lies, if the adapter sends it. `reader` must not throw.
  // With `last_rows`, the adapter may leave out the rows before those.
  void look_at_output(std::size_t index, std::function<void(const NndynoTensor&)> reader, std::int64_t last_rows = 0);
  const std::vector<Tensor>& read_intermediates() { return tensors_from(table_.read_intermediates); }

  void reset();
  std::vector<OperatorTime> take_profile();

 private:
  using Call = NndynoStatus (*)(NndynoModel*, const NndynoSink*);

  LoadedModel(const NndynoAdapter& table, NndynoModel* handle) : table_(table), handle_(handle) {}

  void call(Call function);
  const std::vector<Tensor>& tensors_from(Call function, protocol::ReadOutputs wanted = {});

  NndynoAdapter table_;
  std::optional<FileBytes> file_;
  Inbox inbox_;
  NndynoModel* handle_ = nullptr;
  std::size_t listed_outputs_ = 0;
  bool has_outputs_ = false;
  const protocol::PartTimes* parts_ = nullptr;
};

}  // namespace nndyno::worker
