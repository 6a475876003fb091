#pragma once

#include <set>

#include "nndyno/measure/suite/test_run.h"

namespace nndyno::suites {

// Builds a suite in a folder, from what a target gave.
class Recorder {
 public:
  // Of a suite that is there already, the tests that are among `tests` or outside the filter stay until they are
  // recorded anew.
  Recorder(Path folder, const std::vector<Test>& tests, const std::optional<std::string>& filter);

  // `as_given` is the result without the fp32 that recording added, if it added one. Later runs are timed against that.
  void add(const Test& test, TestRun& test_run, const Result* as_given);
  // Writes the suite's file, if anything was added.
  void save() const;
  // For the user: what was recorded, and what was not.
  std::string account(const SuiteOptions& options) const;

 private:
  Path file() const { return folder_ / "suite.json"; }

  Path folder_;
  std::vector<Test> tests_;
  std::map<std::string, std::size_t> places_;  // in `tests_`, by name
  std::set<std::string> waiting_;
  std::size_t added_ = 0;
  bool from_suites_ = false;
};

}  // namespace nndyno::suites
