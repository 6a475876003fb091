#include "nndyno/metrics/next_token.h"

#include <algorithm>
#include <cmath>

#include "nndyno/core/error.h"

namespace nndyno {

void NextToken::read(const Tensor& logits, std::int64_t row) {
  logs_.resize(logits.info.shape.back());
  chances_.resize(size());
  read_real_values(logits.info, logits.data, row * size(), logs_);
  likeliest_ = std::ranges::max_element(logs_) - logs_.begin();
  const double largest = logs_.at(likeliest_);
  double sum = 0;
  for (std::size_t i = 0; i < size(); ++i) sum += chances_[i] = std::exp(logs_[i] - largest);
  if (std::isnan(sum)) throw Error(ErrorKind::failed, "its logits hold NaN or infinity");
  const double shift = largest + std::log(sum);
  for (std::size_t i = 0; i < size(); ++i) {
    logs_[i] -= shift;
    chances_[i] /= sum;
  }
}

double NextToken::divergence_of(const NextToken& other) const {
  double sum = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    if (chances_[i] > 0) sum += chances_[i] * (logs_[i] - other.logs_[i]);
  }
  return std::max(sum, 0.0);
}

}  // namespace nndyno
