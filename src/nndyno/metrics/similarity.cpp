#include "nndyno/metrics/similarity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nndyno {

bool are_probabilities(std::span<const double> scores, double slack) {
  return std::ranges::min(scores) >= 0 && std::abs(std::reduce(scores.begin(), scores.end()) - 1) <= slack;
}

std::vector<double> log_probabilities(std::span<const double> scores, bool probabilities, double least) {
  std::vector<double> logs(scores.begin(), scores.end());
  if (probabilities)
    std::ranges::transform(logs, logs.begin(), [&](double share) { return std::log(share > 0 ? share : least); });
  const double most = std::ranges::max(logs);
  double total = 0;
  for (const double each : logs) total += std::exp(each - most);
  const double shift = most + std::log(total);
  for (double& each : logs) each -= shift;
  return logs;
}

std::vector<std::vector<std::size_t>> nearest_neighbours(const std::vector<std::vector<float>>& vectors,
                                                         std::size_t count) {
  const auto dot = [&](std::size_t a, std::size_t b) {
    return std::transform_reduce(vectors[a].begin(), vectors[a].end(), vectors[b].begin(), 0.0, std::plus(),
                                 [](double x, double y) { return x * y; });
  };
  std::vector<double> norms(vectors.size());
  for (std::size_t i = 0; i < norms.size(); ++i) norms[i] = std::max(std::sqrt(dot(i, i)), 1e-300);
  std::vector<std::vector<std::size_t>> neighbours(vectors.size());
  std::vector<std::pair<double, std::size_t>> others;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    others.clear();
    for (std::size_t j = 0; j < vectors.size(); ++j) {
      if (j != i) others.emplace_back(-dot(i, j) / norms[j], j);
    }
    std::ranges::nth_element(others, others.begin() + static_cast<std::ptrdiff_t>(count) - 1);
    for (const auto& [distance, place] : std::span(others).first(count)) neighbours[i].push_back(place);
    std::ranges::sort(neighbours[i]);
  }
  return neighbours;
}

}  // namespace nndyno
