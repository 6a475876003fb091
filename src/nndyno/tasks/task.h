// A kind of quality. `eval` and a suite's evaluators both score outputs through these.
#pragma once

#include <any>
#include <functional>
#include <span>

#include "nndyno/measure/eval.h"
#include "nndyno/tasks/left_out.h"

namespace nndyno {

struct Sample {
  std::int32_t index = 0;  // its place among the task's samples
  std::any detail;         // what the task needs to read its outputs, such as where an image lay in the input
};

// What a model made of one sample. One with no answer, as for a sample beyond the budget, is wrong.
struct Prediction {
  std::int32_t sample = 0;
  std::any answer;
  std::optional<int> label_offset;
  std::optional<std::uint16_t> output;  // which it was read from, where there was a choice
  float merit = 0;                      // the lower, the worse the answer

  template <class Answer>
  const Answer& as() const {
    static const Answer none{};
    return answer.has_value() ? std::any_cast<const Answer&>(answer) : none;
  }
};

using Predictions = std::span<const Prediction>;
using Metrics = std::map<std::string, double>;

class Scorer {
 public:
  virtual ~Scorer() = default;

  // `shift` is added to the label offset.
  virtual Prediction read(const std::vector<Tensor>& outputs, const Sample& sample, int shift) const = 0;
  virtual Metrics metrics(Predictions predictions) const = 0;
  // Those that are beyond limits of its own.
  virtual std::vector<std::string> problems(const Metrics& /*metrics*/) const { return {}; }
};

// How samples become one model's inputs.
struct Recipe {
  std::vector<TensorInfo> inputs;
  std::optional<Preprocess> preprocess;
  std::shared_ptr<const InputMaker> maker;  // for samples of any kind
  std::string identity;                     // what else decides the tensors

  bool makes_the_same_as(const Recipe& other) const;
};

// One sample, made ready by each of several recipes.
struct LoadedSample {
  std::vector<std::vector<Tensor>> inputs;
  std::vector<Sample> samples;
  std::uint32_t checksum = 0;  // of what it was read from
};

// How near one model's outputs come to the first model's, where those stand in for a truth. It keeps sums, not outputs.
class Likeness {
 public:
  virtual ~Likeness() = default;

  // Each side has its own details of the sample. Throws `failed` for outputs that are unlike past measuring.
  virtual void add(const Sample& their_sample, const std::vector<Tensor>& theirs, const Sample& sample,
                   const std::vector<Tensor>& outputs) = 0;
  // Fills in the metrics, the details of the evaluation, and its comparison.
  virtual void describe(Result& result) const = 0;
};

// A scorer with samples of its own, for `eval`.
class Task : public Scorer {
 public:
  virtual std::size_t sample_count() const { return samples_.size(); }
  virtual std::string sample_name(std::size_t index) const { return samples_[index]; }
  // The order from whose front a part of them is taken.
  virtual std::vector<std::uint32_t> order(std::uint64_t seed) const;
  virtual SampleRecord record(const Recipe& recipe) const {
    return {.kind = SampleKind::images, .preprocess = recipe.preprocess};
  }
  // With those of the samples that were loaded so far.
  virtual std::vector<Warning> warnings() const { return warnings_; }
  const LeftOut& left_out() const { return left_out_; }

  // The inputs with the shapes that they will have, or none if those are not to be fixed.
  virtual std::vector<TensorInfo> shapes(const std::vector<TensorInfo>& declared) const = 0;
  virtual Recipe recipe_for(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>& outputs,
                            const ModelFacts& model, std::vector<Warning>& warnings) const = 0;
  // Mends a recipe that depends on the outputs' values. `run` gives the model's outputs for some inputs.
  using Run = std::function<std::vector<Tensor>(std::vector<Tensor>)>;
  virtual void settle(Recipe& /*recipe*/, const std::vector<TensorInfo>& /*outputs*/, const Run& /*run*/) const {}
  // Throws for a flag that none of the recipes uses.
  virtual void check_flags(std::span<const Recipe> /*recipes*/) const {}
  // Called from several threads. Throws for a broken sample.
  virtual LoadedSample load(std::int32_t index, std::span<const Recipe> recipes) const = 0;
  // Each gives a rule of the protocol in force that the model breaks.
  virtual std::optional<std::string> input_problem(const std::vector<TensorInfo>& /*inputs*/) const {
    return std::nullopt;
  }
  virtual std::optional<std::string> output_problem(const std::vector<TensorInfo>& /*outputs*/) const {
    return std::nullopt;
  }

  // A task that gives one makes no predictions, and so needs nothing below but the thumbnails.
  virtual std::unique_ptr<Likeness> likeness() const { return nullptr; }

  Prediction read(const std::vector<Tensor>& /*outputs*/, const Sample& sample, int /*shift*/) const override {
    return {sample.index};
  }
  Metrics metrics(Predictions /*predictions*/) const override { return {}; }
  virtual bool has_truth() const { return false; }
  virtual bool agree(const Prediction& /*a*/, const Prediction& /*b*/) const { return false; }
  virtual std::string text_of(const Prediction& /*prediction*/) const { return "nothing"; }
  // A small JPEG of a sample, in Base64.
  virtual std::optional<std::string> thumbnail(const std::string& /*sample*/) const { return std::nullopt; }
  virtual void write(Predictions /*predictions*/, const Path& /*file*/) const {}
  // Says how the outputs were read. These predictions all have an answer, and there is at least one.
  virtual void describe_reading(Predictions /*predictions*/, Result& /*result*/) const {}
  // Adds metrics of how alike two models' answers to the same samples are.
  virtual void describe_agreement(Predictions /*baseline*/, Predictions /*other*/, Result& /*result*/) const {}

  // The rest need a truth. This fills in the metrics and the details of the evaluation.
  virtual void describe(Predictions predictions, Result& result) const { result.metrics = metrics(predictions); }
  // A paired test at this level of significance. Both are of the same samples.
  virtual AccuracyComparison compare(Predictions /*baseline*/, Predictions /*other*/, double /*level*/) const {
    return {};
  }
  // Absent where it is too long to tell.
  virtual std::optional<std::string> truth_of(const Prediction& /*prediction*/) const { return std::nullopt; }

 protected:
  std::vector<std::string> samples_;
  std::vector<Warning> warnings_;
  LeftOut left_out_;
};

}  // namespace nndyno
