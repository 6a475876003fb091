#pragma once

#include <span>

#include "nndyno/engine/plan.h"
#include "nndyno/measure/suite/test.h"

namespace nndyno::suites {

// Of the test's entry in its suite, and of each file that it reads but the model.
std::string data_sha256(const Test& test);

// Whether a test's earlier results stand for these jobs: each is a verdict, on the same bytes and the same runtime.
bool still_hold(std::span<const Result> earlier, const std::vector<Job>& jobs, Device& device);

}  // namespace nndyno::suites
