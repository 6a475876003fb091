// The search for layers to keep in float, on simulated models whose layers' harm is known.
#include "nndyno/engine/mixing/float_search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

namespace nndyno {
namespace {

// A chain, in which each layer's weights do harm, and so does each tensor unless both its neighbours are in float.
// Fewer samples give a noisier figure.
class Chain final : public MixErrors {
 public:
  Chain(std::size_t layers, std::uint64_t seed, double noise) : random_(seed), noise_(noise) {
    std::lognormal_distribution harm(0.0, 1.5);
    for (std::size_t i = 0; i < layers; ++i) {
      weights.push_back(harm(random_));
      tensors.push_back(i > 0 ? harm(random_) : 0);
      moves.insert({i});
      if (i > 0) moves.insert({i - 1, i});
    }
  }

  double true_error(const LayerSet& mix) const {
    double sum = 0;
    for (std::size_t i = 0; i < weights.size(); ++i)
      sum += (mix.contains(i) ? 0 : weights[i]) + (mix.contains(i) && mix.contains(i - 1) ? 0 : tensors[i]);
    return std::sqrt(sum);
  }

  std::vector<double> of_each(const std::vector<LayerSet>& mixes, std::size_t samples,
                              const LayerSet& /*near*/) override {
    std::vector<double> errors;
    for (const LayerSet& mix : mixes) {
      const double luck = luck_.try_emplace(mix, std::normal_distribution()(random_)).first->second;
      errors.push_back(true_error(mix) * (1 + noise_ * luck / std::sqrt(static_cast<double>(samples))));
    }
    return errors;
  }

  FloatGoal half() const { return {true_error({}) / 2, std::vector(weights.size(), 1.0)}; }
  std::size_t trials() const { return luck_.size(); }

  std::vector<double> weights;
  std::vector<double> tensors;
  std::set<LayerSet> moves;

 private:
  std::mt19937_64 random_;
  double noise_;
  std::map<LayerSet, double> luck_;
};

TEST(FloatSearch, TenTimesTheLayersTakeAtMostFifteenTimesTheTrials) {
  for (const double noise : {0.0, 0.02}) {
    std::map<std::size_t, std::size_t> trials;
    for (const std::size_t layers : {10, 100}) {
      for (int seed = 0; seed < 8; ++seed) {
        Chain chain(layers, seed, noise);
        const auto found = find_float_set(chain.moves, chain.half(), chain);
        ASSERT_TRUE(found.has_value());
        EXPECT_LE(chain.true_error(found.value_or(LayerSet())), chain.half().max_error);
        trials[layers] += chain.trials();
      }
    }
    EXPECT_LE(trials[100], 15 * trials[10]) << noise;
  }
}

TEST(FloatSearch, TakesTwoCheapLayersOverOneThatCostsMore) {
  Chain chain(4, 0, 0);
  chain.weights = {4, 3, 3, 1};
  chain.tensors = {0, 0, 0, 0};
  const double limit = std::sqrt(7.5);
  EXPECT_EQ(find_float_set(chain.moves, {limit, {1, 1, 1, 1}}, chain), LayerSet({0}));
  EXPECT_EQ(find_float_set(chain.moves, {limit, {9, 2, 9, 1}}, chain), LayerSet({1, 3}));
}

TEST(FloatSearch, ReturnsNeighboursTogetherWhereNeitherHelpsAlone) {
  Chain chain(6, 0, 0);
  chain.weights.assign(6, 0.01);
  chain.tensors = {0, 0, 0, 9, 0, 0};
  EXPECT_EQ(find_float_set(chain.moves, chain.half(), chain), LayerSet({2, 3}));
}

TEST(FloatSearch, GivesUpOnWhatCostsTooMuchOrCannotBeMet) {
  Chain chain(30, 0, 0);
  FloatGoal goal = chain.half();
  goal.max_error /= 5;
  goal.most_cost = 3;
  EXPECT_FALSE(find_float_set(chain.moves, goal, chain));
  EXPECT_FALSE(find_float_set({{0}}, {goal.max_error, goal.costs}, chain));
}

}  // namespace
}  // namespace nndyno
