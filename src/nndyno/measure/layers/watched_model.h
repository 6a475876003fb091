#pragma once

#include <map>

#include "nndyno/engine/scratch_model.h"
#include "nndyno/engine/session.h"
#include "nndyno/measure/layers/layer.h"
#include "nndyno/measure/layers/samples.h"

namespace nndyno::layers {

// What one run reads: the model's inputs, and values for the layers that are fed.
struct Feed {
  std::vector<Tensor> inputs;
  Tensors layers;
};

// A part of a model, by places in Side::layers.
struct Part {
  std::vector<std::size_t> outputs;
  std::vector<std::size_t> fed;
  bool whole = false;  // both as in Cut
  bool standalone = false;
};

// A model on a target, in one worker that loads the model itself or one part of it after another.
class WatchedModel {
 public:
  WatchedModel(Device& device, Job& job) : device_(device), job_(job) {}

  // Starts the worker for the next load, which may then be done on another thread. A worker dies with the thread that
  // started it.
  void wake();

  // Loads the user's file as it is. It does not touch `samples` until `wait_for_samples` has returned.
  void open(Samples& samples, const std::function<void()>& wait_for_samples = [] {});

  // Loads an edited copy. Where the format cannot be edited, the runtime shows what it can all along.
  void load(const Part& part, const Feed& first, std::optional<Model> written = std::nullopt);

  // Only writes that copy, so that two sides with one model can both load it.
  Model write(const Part& part, const Feed& first);

  // The layers that what is loaded gives. The state is reset at step 0.
  Tensors run(const Feed& feed, std::int64_t step);

  // The same, handing each over as it arrives.
  using Take = std::function<void(std::size_t layer, Tensor)>;
  void run(const Feed& feed, std::int64_t step, const Take& take);

  // Ends the worker, to free its memory until the next load.
  void rest();

  // Writes a part as a model of its own. Returns its inputs, in order, and how many operators it has.
  std::pair<std::vector<Tensor>, std::size_t> save(const Part& part, const Feed& feed, const Path& file);

  const Side& side() const { return side_; }
  const std::vector<SampleStep>& samples() const { return samples_; }
  // The outputs that no layer computes from the inputs, such as anchors, from the last run of the model as it is.
  const std::vector<Tensor>& constants() const { return constants_; }
  Job& job() const { return job_; }
  bool editable() const { return file_ != nullptr; }

  // Whether the other side would write the same copy for the same part.
  bool edits_like(const WatchedModel& other) const;

  // True after one of the calls above has thrown.
  bool failed() const { return busy_; }

 private:
  Cut cut_of(const Part& part, const Feed& feed);
  std::vector<Tensor> inputs_of(const Slice& slice, const Feed& feed) const;
  RuntimeWorker take_worker();
  void start(Model copy, const SessionOptions& options);
  void read_outputs(const Take& take);
  void read_observed(const Take& take);

  Device& device_;
  Job& job_;
  Side side_;
  const Samples* source_ = nullptr;
  std::vector<SampleStep> samples_;
  std::vector<Tensor> constants_;
  bool busy_ = false;

  std::unique_ptr<GraphFile> file_;
  std::vector<ValueId> values_;  // of each layer
  std::map<ValueId, std::size_t> layers_;
  ScratchModel scratch_;

  std::optional<RuntimeWorker> woken_;

  // What is loaded.
  Job edited_;
  std::optional<Slice> slice_;
  std::vector<ValueId> outputs_;
  std::optional<Session> session_;
  bool has_run_ = false;
};

}  // namespace nndyno::layers
