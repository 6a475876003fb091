// What a language model's logits say of the next token, in double precision.
#pragma once

#include <vector>

#include "nndyno/core/tensor.h"

namespace nndyno {

class NextToken {
 public:
  // From one row of a matrix. Throws `failed` for NaN or positive infinity.
  void read(const Tensor& logits, std::int64_t row);

  std::size_t size() const { return logs_.size(); }
  std::int64_t likeliest() const { return likeliest_; }
  double surprise(std::int64_t token) const { return -logs_.at(token); }  // in nats

  // The Kullback-Leibler divergence of `other`, of the same size, from this. It is exactly 0 for the same logits.
  double divergence_of(const NextToken& other) const;

 private:
  std::vector<double> logs_;
  std::vector<double> chances_;
  std::int64_t likeliest_ = 0;
};

}  // namespace nndyno
