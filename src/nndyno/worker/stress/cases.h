// The inputs of a stress test, and the check of its outputs.
#pragma once

#include <random>

#include "nndyno/worker/loaded.h"

namespace nndyno::worker {

// Throws unless each case is whole.
void check_cases(const protocol::StressJob& workload);

// See protocol::QuietRun. It loads the model, unless it is given one.
void run_quietly(const LoadedRuntime& runtime, protocol::StressJob& workload,
                 std::unique_ptr<LoadedModel> compiled = nullptr);

// What differs by more than the order of a sum can explain.
std::optional<std::string> difference(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected);

// Inputs like `known`, with other values.
std::vector<Tensor> with_new_values(std::vector<Tensor> known, std::mt19937_64& random);

// Gives each dimension that is declared dynamic a random size. Returns whether there was one.
bool reshape(std::vector<Tensor>& inputs, const std::vector<TensorInfo>& declared, std::mt19937_64& random);

}  // namespace nndyno::worker
