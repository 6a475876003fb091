#include "nndyno/engine/mixing/float_search.h"

#include <algorithm>
#include <span>

#include "nndyno/core/containers.h"

namespace nndyno {
namespace {

// Errors from different layers add up as squares, so harm is counted in those.
double harm_of(double error) { return error * error; }

struct Move {
  LayerSet layers;             // those that are not chosen yet
  std::optional<double> gain;  // the harm that it removed when it was last measured
};

class FloatSearch {
 public:
  FloatSearch(const std::set<LayerSet>& moves, const FloatGoal& goal, MixErrors& errors)
      : moves_(mapped(moves, [](const LayerSet& move) { return Move{move}; })), goal_(goal), errors_(errors) {}

  std::optional<LayerSet> run() {
    constexpr int kMostPrunings = 3;
    constexpr double kNearlyMet = 1.3;
    choose(goal_.start);
    for (double ranked_at = HUGE_VAL; !meets(chosen_); choose(best_move())) {
      if (moves_.empty() || cost_of(chosen_) > goal_.most_cost) return std::nullopt;
      // A large error hides the small gains, so they are measured anew each time it has halved, unless little is left
      // to gain.
      if (const double error = estimate(chosen_, MixErrors::kMore);
          error < ranked_at / 2 && error > kNearlyMet * goal_.max_error) {
        for (Move& move : moves_) move.gain.reset();
        ranked_at = error;
      }
    }
    for (int i = 0; i < kMostPrunings && prune(); ++i) {
    }
    return chosen_;
  }

 private:
  double cost_of(const LayerSet& layers) const {
    double sum = 0;
    for (const std::size_t layer : layers) sum += goal_.costs[layer];
    return sum;
  }

  // Of the error over all the samples.
  double estimate(const LayerSet& mix, std::size_t samples) {
    const double anchor = errors_.of(anchor_, samples);
    return errors_.of(mix, samples) * (anchor > 0 ? errors_.of(anchor_) / anchor : 1);
  }

  bool meets(const LayerSet& mix) {
    constexpr double kInReach = 1.02;
    if (!moves_.empty() && estimate(mix, MixErrors::kMore) > kInReach * goal_.max_error) return false;
    anchor_ = mix;
    return errors_.of(mix) <= goal_.max_error;
  }

  void measure(std::span<Move> moves, std::size_t samples) {
    std::vector<LayerSet> mixes;
    for (const Move& move : moves) mixes.emplace_back(chosen_).insert(move.layers.begin(), move.layers.end());
    errors_.of_each(mixes, samples, chosen_);
    const double before = harm_of(estimate(chosen_, samples));
    for (std::size_t i = 0; i < moves.size(); ++i) moves[i].gain = before - harm_of(estimate(mixes[i], samples));
  }

  // A gain seldom grows as other layers are chosen. So only the moves whose old gains would win are measured again.
  LayerSet best_move() {
    constexpr std::size_t kAtOnce = 2;
    measure(std::ranges::stable_partition(moves_, [](const Move& move) { return move.gain.has_value(); }),
            MixErrors::kFew);
    // What goes beyond the limit is worth nothing.
    const double excess = harm_of(estimate(chosen_, MixErrors::kMore)) - harm_of(goal_.max_error);
    const auto worth = [&](const Move& move) { return std::min(*move.gain, excess) / cost_of(move.layers); };
    std::ranges::stable_sort(moves_, std::greater(), worth);
    for (std::size_t done = 0;;) {
      const std::size_t count = std::min(kAtOnce, moves_.size() - done);
      measure(std::span(moves_).subspan(done, count), MixErrors::kMore);
      done += count;
      const Move& best = *std::ranges::max_element(moves_.begin(), moves_.begin() + std::ptrdiff_t(done), {}, worth);
      const double rival = done < moves_.size() ? worth(moves_[done]) : 0;
      if (rival <= 0 || worth(best) >= (done > kAtOnce ? 0 : rival)) return best.layers;
    }
  }

  void choose(const LayerSet& layers) {
    for (const std::size_t layer : layers) {
      chosen_.insert(layer);
      for (Move& move : moves_) {
        if (move.layers.erase(layer) > 0) move.gain.reset();
      }
    }
    std::set<LayerSet> seen{{}};
    std::erase_if(moves_, [&](const Move& move) { return !seen.insert(move.layers).second; });
  }

  LayerSet without(std::size_t layer) const {
    LayerSet rest = chosen_;
    rest.erase(layer);
    return rest;
  }

  // Returns whether it dropped any. Those that cost most for what they remove are tried first.
  bool prune() {
    constexpr double kInReach = 1.05;
    const std::size_t size = chosen_.size();
    errors_.of_each(mapped(chosen_, [&](std::size_t layer) { return without(layer); }), MixErrors::kFew, chosen_);
    std::vector<std::pair<double, std::size_t>> spare;
    for (const std::size_t layer : chosen_) {
      const double error = estimate(without(layer), MixErrors::kFew);
      const double gain = harm_of(error) - harm_of(estimate(chosen_, MixErrors::kFew));
      if (error <= kInReach * goal_.max_error) spare.emplace_back(gain / goal_.costs[layer], layer);
    }
    std::ranges::sort(spare);
    for (const auto& [worth, layer] : spare) {
      if (meets(without(layer))) chosen_.erase(layer);
    }
    return chosen_.size() < size;
  }

  std::vector<Move> moves_;
  const FloatGoal& goal_;
  MixErrors& errors_;
  LayerSet chosen_;
  LayerSet anchor_;  // the last mix that ran on all the samples
};

}  // namespace

LayerSet named_layers(const Mixer& mixer) {
  LayerSet named;
  for (std::size_t i = 0; i < mixer.layers.size(); ++i) {
    if (!mixer.layers[i].exclude.empty()) named.insert(i);
  }
  return named;
}

std::set<LayerSet> float_moves(const Mixer& mixer) {
  const LayerSet named = named_layers(mixer);
  std::set<LayerSet> moves;
  for (const std::size_t layer : named) moves.insert({layer});
  std::ranges::copy_if(mixer.groups, std::inserter(moves, moves.end()),
                       [&](const LayerSet& group) { return std::ranges::includes(named, group); });
  // Where several layers of a block lose the same detail, none helps until all are in float.
  const std::vector in_order(named.begin(), named.end());
  for (const std::ptrdiff_t length : {8, 16}) {
    for (auto first = in_order.begin(); 3 * length <= std::ssize(in_order) && in_order.end() - first >= length;
         first += length / 2)
      moves.emplace(first, first + length);
  }
  return moves;
}

std::optional<LayerSet> find_float_set(const std::set<LayerSet>& moves, const FloatGoal& goal, MixErrors& errors) {
  return FloatSearch(moves, goal, errors).run();
}

}  // namespace nndyno
