#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/suite/test.h"

namespace nndyno::suites {

TestRecord record_of(const Test& test, std::string target);

// The test's model on each of `targets`, or with none on those that the test names. A runtime that does not read the
// model's format is skipped.
std::vector<Job> plan_test(const Test& test, const std::vector<Target>& targets, Device& device);

}  // namespace nndyno::suites
