#include "nndyno/tasks/image/ovic.h"

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"

namespace nndyno {
namespace {

std::string breach(const std::string& rule, const std::vector<TensorInfo>& tensors) {
  return "OVIC needs " + rule + ", but the model has " + some_of(mapped(tensors, type_text));
}

}  // namespace

EvalOptions with_ovic_protocol(EvalOptions options) {
  if (options.inputs.image != PreprocessOptions{})
    throw bad_input("--ovic fixes the preprocessing; use --budget to vary it");
  if (std::ranges::any_of(options.targets, [](const Target& target) { return target.threads != 1; })) {
    throw bad_input("--ovic runs on one thread; use --budget for more");
  }
  options.budget = options.budget.value_or(std::chrono::milliseconds(30));
  return options;
}

std::optional<std::string> ovic_input_problem(const std::vector<TensorInfo>& inputs) {
  if (inputs.size() == 1 && inputs[0].dtype == DType::uint8 && inputs[0].shape.size() == 4) {
    const Shape& shape = inputs[0].shape;
    const auto side = [](std::int64_t length) { return length >= 1 && length <= 1000; };
    if (shape[0] == 1 && side(shape[1]) && side(shape[2]) && shape[3] == 3) return std::nullopt;
  }
  return breach("one input of uint8 1xHxWx3, with sides from 1 to 1000", inputs);
}

std::optional<std::string> ovic_classifier_problem(const std::vector<TensorInfo>& outputs) {
  if (outputs.size() == 1 && outputs[0].shape == Shape{1, 1001}) return std::nullopt;
  return breach("one output of 1x1001", outputs);
}

std::optional<std::string> ovic_detector_problem(const std::vector<TensorInfo>& outputs) {
  if (outputs.size() == 4 && outputs[0].shape.size() == 3) {
    const Shape row{1, outputs[0].shape[1]};
    const bool lists = outputs[0].shape == Shape{1, row[1], 4} && outputs[1].shape == row && outputs[2].shape == row;
    if (lists && element_count(outputs[3].shape) == 1) return std::nullopt;
  }
  return breach("four outputs: boxes 1xNx4, classes 1xN, scores 1xN and a count", outputs);
}

}  // namespace nndyno
