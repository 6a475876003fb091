// Small valid graphs from a seed, which can be written as ONNX or as TFLite and compute the same in both.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno {

// clang-format off
enum class RandomOp { input, constant, add, sub, mul, maximum, minimum, relu, tanh, sigmoid, abs, neg, softmax,
                      concat, transpose, mean, conv, depthwise, max_pool, average_pool };
// clang-format on

// It makes one tensor, which has the node's own place as its number.
struct RandomNode {
  RandomOp op = RandomOp::input;
  std::vector<int> inputs;
  Shape shape;
  std::vector<float> values;  // of an input or a constant
  std::vector<int> axes;      // of concat and mean, or the order of transpose
  int window = 1;
  int stride = 1;
  bool padded = false;

  bool computes() const { return op != RandomOp::input && op != RandomOp::constant; }
};

// Every tensor is float32, laid out as NHWC.
class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed);

  // Each graph that has one operator less, whose result is fed as an input instead.
  std::vector<RandomGraph> smaller() const;

  std::vector<Tensor> inputs() const;
  std::vector<std::string> operators() const;
  Bytes as_onnx() const;
  Bytes as_tflite() const;

 private:
  bool used(int tensor) const;
  std::vector<int> input_tensors() const;
  std::vector<int> output_tensors() const;

  std::vector<RandomNode> nodes_;
};

}  // namespace nndyno
