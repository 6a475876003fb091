#pragma once

#include "nndyno/core/fault.h"
#include "nndyno/engine/plan.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/suite/test.h"

namespace nndyno::layers {

// The inputs of one run. A model's state is reset at step 0, and carried from step to step.
struct SampleStep {
  std::int64_t input = 0;
  std::int64_t step = 0;
  std::vector<Tensor> inputs;
};

// The runs that the options ask for, made when the first runtime says what the model's inputs are.
class Samples {
 public:
  // `test` is null for a model that no suite describes.
  Samples(const WatchOptions& options, const suites::Test* test, bool other_models, Device& device);

  // For a model with these inputs, which may be another model than the first, with other types and layouts.
  std::vector<SampleStep> fitted_to(const std::vector<TensorInfo>& declared, Job& job);

  // A generated float input takes its range from the quantised model that it will be given to as well.
  void suit(std::vector<TensorInfo> other_inputs) { other_inputs_ = std::move(other_inputs); }

  // Takes them in the order in which they are timed, and not by --input-index.
  void shuffle() { shuffled_ = true; }

  bool generated() const { return generated_; }

  // A run's failure, with a hint if the inputs may be its cause.
  WorkerError explained(const WorkerError& error) const;

 private:
  std::vector<SampleStep> from_options(const std::vector<TensorInfo>& declared, Job& job);
  void add_runs(std::vector<SampleStep>& samples, std::int64_t input, std::vector<protocol::Step> steps,
                const Job& job) const;
  std::vector<SampleStep> from_suite(const std::vector<TensorInfo>& declared, Job& job);
  std::vector<std::int64_t> chosen(std::int64_t size, const std::function<std::vector<std::uint32_t>()>& order,
                                   Job& job) const;

  const WatchOptions& options_;
  const suites::Test* test_;
  bool other_models_;
  Device& device_;
  std::vector<TensorInfo> other_inputs_;
  std::vector<SampleStep> samples_;
  ModelFormat made_for_ = ModelFormat::onnx;
  std::optional<SampleRecord> record_;
  bool generated_ = false;
  bool shuffled_ = false;
};

// The models that the options name, each with its test if a suite describes it.
struct Sources {
  std::vector<ModelPtr> models;
  std::map<const Model*, suites::Test> tests;

  Sources(const WatchOptions& options, Device& device);
  const suites::Test* test_of(const Job& job) const;
};

// Does the work for each model on each target, and notes a failure in its result. A model's targets get the same
// samples.
std::vector<Job> run_jobs(const WatchOptions& options, Device& device, std::string_view activity,
                          const std::function<void(Job&, Samples&)>& work);

void check_options(const WatchOptions& options);
void record_options(Document& document, const WatchOptions& options);

}  // namespace nndyno::layers
