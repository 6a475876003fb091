// MLTS's format for a suite, with our additions.
#pragma once

#include "nndyno/measure/suite/test.h"

namespace nndyno::suites {

// An error names the file, the entry and the key.
std::vector<Test> read_models_list(const Path& file);

// Throws if the test would not be read back as it is.
void check_listable(const Path& file, const Test& test);

// Paths are written relative to the file. A test that has an `entry` is written as that.
void write_models_list(const Path& file, const std::vector<Test>& tests);

}  // namespace nndyno::suites
