#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/suite/dataset.h"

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

  bool generated() const { return !test_.brings_inputs(); }
  const std::vector<Example>& examples() const { return examples_; }
  const std::vector<Warning>& warnings() const { return warnings_; }

 private:
  std::vector<TestStep> read_sequence(const SequenceFiles& files);
  std::size_t place_of(const InputFile& file, std::size_t position) const;

  const Test& test_;
  std::vector<TensorInfo> declared_;
  InputOptions options_;
  std::vector<std::string> input_order_;  // the file's own, to which a list of files refers
  std::vector<std::string> output_order_;
  std::vector<Example> examples_;
  std::vector<Warning> warnings_;
  std::size_t size_ = 0;
};

}  // namespace nndyno::suites
