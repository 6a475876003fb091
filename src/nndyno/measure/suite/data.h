#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/suite/dataset.h"
#include "nndyno/samples/model_samples.h"
#include "nndyno/samples/series.h"

namespace nndyno::suites {

// A golden output. A raw file has neither type nor shape, and takes those of the output that it is held against.
struct Golden {
  Tensor tensor;
  bool raw = false;
  bool may_be_stacked = false;
  std::size_t position = 0;  // among the model's outputs, should the name not be found
};

// NumPy has no bfloat16, so test data often holds its bits as uint16.
inline bool holds_bits_of(DType stored, DType wanted) { return stored == DType::uint16 && wanted == DType::bfloat16; }

struct TestStep {
  protocol::Step step;
  std::vector<Golden> golden;
};

// A test's inputs and golden outputs, for a runtime that declares these inputs. A sequence is read when it is asked
// for.
class TestData {
 public:
  TestData(const Test& test, const Model& model, std::vector<TensorInfo> declared, std::int64_t generated = 1);

  std::size_t size() const { return size_; }
  std::vector<TestStep> sequence(std::size_t index);

  // The sequences in the order in which to time them, or to take some.
  std::vector<std::uint32_t> order() const;
  // Whether each input has one shape throughout, as far as can be told without reading them all.
  bool one_shape() const;

  bool any_generated() const { return samples_ && samples_->generated(); }
  const std::vector<Example>& examples() const { return examples_; }

  // These are of the sequences that were read so far.
  std::vector<Warning> warnings() const { return samples_ ? samples_->warnings() : std::vector<Warning>(); }
  std::optional<SampleRecord> record() const { return samples_ ? std::optional(samples_->record()) : std::nullopt; }

 private:
  // With the arrays of its files, if they have been read already.
  std::vector<TestStep> read_sequence(const SequenceFiles& files, std::vector<Tensor> given = {},
                                      std::vector<Tensor> expected = {});
  std::vector<TestStep> read_from_series(std::size_t index);
  std::size_t place_of(const InputFile& file, std::size_t position) const;

  const Test& test_;
  std::vector<TensorInfo> declared_;
  InputOptions options_;
  std::vector<std::string> input_order_;  // the file's own, to which a list of files refers
  std::vector<std::string> output_order_;
  std::vector<Example> examples_;
  std::optional<ModelSamples> samples_;  // unless the test brings its inputs
  std::optional<ModelSamples> images_;   // of its dataset
  std::optional<SampleSeries> given_;    // in place of its sequences, each of which is then one sample
  std::optional<SampleSeries> expected_;
  std::size_t size_ = 0;
};

}  // namespace nndyno::suites
