#pragma once

#include <set>

#include "nndyno/measure/suite/data.h"

namespace nndyno::suites {

// The output that a golden one stands for, and the golden one with that output's type where its file had none.
struct Match {
  std::string name;
  const Tensor* actual = nullptr;
  Tensor expected;
  TensorError error;
  Tolerance tolerance;
  std::optional<std::string> harmed_part;  // though each element is within the tolerance
};

// Holds runs against golden outputs, and sums up each output's errors over all of them.
class GoldenCheck {
 public:
  GoldenCheck(agreement::Limits limits, const Job& job) : limits_(limits), job_(job) {}

  // `where` names the run in a message.
  std::vector<Match> add(const std::vector<Tensor>& outputs, const std::vector<Golden>& golden,
                         const std::string& where);

  std::vector<OutputCheck> checks() const;
  Tolerance tolerance_for(const Tensor& expected) const;

  // The first failure of each output. With `values` off, only a wrong shape, a missing output or a NaN is one.
  std::vector<std::string> problems(bool values = true, bool with_advice = true) const;
  // Those that no golden output stood for, if any was given.
  std::vector<std::string> unchecked_outputs() const;

 private:
  struct Sum {
    OutputCheck check;
    double squares = 0;
    std::optional<std::string> problem;
    std::optional<std::string> gross_problem;
  };

  void check_parts(Match& match) const;
  void sum_up(const Match& match, const std::string& where);

  agreement::Limits limits_;
  const Job& job_;
  std::vector<Sum> sums_;
  std::set<std::string> output_names_;
  std::optional<double> passing_atol_ = 0;  // for the whole test; absent if none would pass
};

// A run's outputs, as what later runs should give.
std::vector<Golden> as_golden(std::vector<Tensor> outputs);

}  // namespace nndyno::suites
