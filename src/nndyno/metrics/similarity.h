// How near a model's scores and vectors are to a reference's.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace nndyno {

// Whether scores are shares that add up to 1, give or take `slack`, and not logits.
bool are_probabilities(std::span<const double> scores, double slack = 1e-3);

// By softmax, unless they are probabilities already. Then none counts as less than `least`.
std::vector<double> log_probabilities(std::span<const double> scores, bool probabilities, double least);

struct Divergence {
  std::size_t their_class = 0;  // with the highest score; of equals, the first
  std::size_t our_class = 0;
  double kl = 0;  // in nats, of the other from the reference
};

// Of two rows of one length, which hold no NaN. The logarithms of probabilities are logits too.
Divergence divergence_of_logits(std::span<const double> reference, std::span<const double> other);

// For each vector, the places of the `count` others with the greatest cosine, in the order of their places.
std::vector<std::vector<std::size_t>> nearest_neighbours(const std::vector<std::vector<float>>& vectors,
                                                         std::size_t count);

}  // namespace nndyno
