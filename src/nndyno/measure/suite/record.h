#pragma once

#include "nndyno/measure/suite/trial.h"

namespace nndyno::suites {

// Builds a new suite in a folder, from what a target gave.
class Recorder {
 public:
  explicit Recorder(Path folder);

  void add(const Test& test, const Trial& trial);
  Path file() const { return folder_ / "suite.json"; }

 private:
  Path folder_;
  std::vector<Test> tests_;
};

}  // namespace nndyno::suites
