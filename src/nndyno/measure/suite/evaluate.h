#pragma once

#include "nndyno/measure/suite/golden.h"
#include "nndyno/metrics/speech.h"
#include "nndyno/metrics/top_k.h"

namespace nndyno::suites {

// One of MLTS's evaluators, fed a sequence at a time.
class Evaluation {
 public:
  explicit Evaluation(const Evaluator& evaluator);

  void add_step(const Match& first_output);
  void end_sequence();
  void add_image(const Tensor& scores, const Example& example);

  std::map<std::string, double> metrics() const;
  std::vector<std::string> problems() const;

 private:
  std::vector<double> features_of(const Tensor& tensor) const;
  void keep_worst(const std::string& key, double value);

  Evaluator evaluator_;
  std::vector<double> mean_and_deviation_;
  Sequence actual_;
  Sequence expected_;
  std::map<std::string, double> worst_;
  TopK top_k_;
};

}  // namespace nndyno::suites
