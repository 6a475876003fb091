#pragma once

#include "nndyno/measure/suite/test.h"
#include "nndyno/samples/model_samples.h"

namespace nndyno::suites {

struct Example {
  Path image;
  std::vector<int> classes;  // any of them is right, since two classes may have one name
  std::size_t class_count = 0;
};

// The images PREFIX-NUMBER.jpg in the order of their numbers, each with its line of the ground truth.
std::vector<Example> read_examples(const Dataset& dataset);

// Through the Inception preprocessor.
ModelSamples example_samples(const Dataset& dataset, const std::vector<Example>& examples,
                             std::vector<TensorInfo> inputs);

}  // namespace nndyno::suites
