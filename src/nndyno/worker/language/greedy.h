// Chooses the next token. It is on the clock, as it is in an application.
#pragma once

#include "nndyno/worker/language/decoding.h"

namespace nndyno::worker {

// Each call takes one row of logits, and gives the first of the largest. It throws for NaN or infinity.
class Greedy {
 public:
  std::int64_t best(const Tensor& logits, std::int64_t position);
  std::int64_t best_among(const Tensor& logits, Tokens allowed);
  // The one that follows these tokens, which begin with the rules' prefix.
  std::int64_t best_after(const Tensor& logits, Tokens tokens, const protocol::TokenRules& rules);

 private:
  void read(const Tensor& logits);
  std::int64_t largest(std::int64_t position) const;
  void rule_out(Tokens tokens);

  std::vector<double> scores_;
};

}  // namespace nndyno::worker
