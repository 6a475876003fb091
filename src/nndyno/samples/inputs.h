#pragma once

#include "nndyno/measure/setup/input_options.h"
#include "nndyno/result/document.h"

namespace nndyno {

struct Inputs {
  std::vector<Tensor> tensors;  // in the model's order
  std::vector<Warning> warnings;
  bool generated = false;  // at least one of them
};

// An option that names nothing in this model is an error, or with `other_models` about, a warning.
Inputs make_inputs(const std::vector<TensorInfo>& declared, const InputOptions& options, bool other_models = false);

// The inputs with the shapes and dimensions that the options give. The rest stay dynamic.
std::vector<TensorInfo> shaped_inputs(const std::vector<TensorInfo>& declared, const InputOptions& options);

// What to add to the message of a failure on generated inputs.
inline constexpr std::string_view kGeneratedInputsHint =
    "the inputs were generated, and the model may need others: set them with --input, --shape, --dim or --fill";

// Whether any file, shape, dimension or fill is given.
bool any_given(const InputOptions& options);

}  // namespace nndyno
