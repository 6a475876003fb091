#include "nndyno/measure/layers/float_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "nndyno/core/containers.h"

namespace nndyno::layers {
namespace {

struct Move {
  LayerSet layers;         // those that are not chosen yet
  double gain = HUGE_VAL;  // for each of them, when it was last measured
  bool current = false;
};

// A gain seldom grows as other layers are chosen. So only a move whose old gain would win is measured again.
LayerSet best_move(std::vector<Move>& moves, const LayerSet& chosen, double limit, const ErrorOf& error_of) {
  const double before = error_of(chosen);
  for (Move& move : moves) move.current = false;
  for (;;) {
    auto move = std::ranges::max_element(moves, {}, &Move::gain);
    if (move->current) {
      const auto stale = std::ranges::find(moves, false, &Move::current);
      if (move->gain > 0 || stale == moves.end()) return move->layers;
      move = stale;
    }
    LayerSet both = chosen;
    both.insert(move->layers.begin(), move->layers.end());
    // Errors from different layers add up as squares. What goes beyond the limit is worth no further layer.
    const double after = std::max(error_of(both), limit);
    move->gain = (before * before - after * after) / static_cast<double>(move->layers.size());
    move->current = true;
  }
}

}  // namespace

LayerSet find_float_set(const std::set<LayerSet>& moves, double limit, const ErrorOf& error_of) {
  std::vector<Move> left = mapped(moves, [](const LayerSet& move) { return Move{move}; });
  LayerSet chosen;
  while (error_of(chosen) > limit && !left.empty()) {
    for (const std::size_t layer : best_move(left, chosen, limit, error_of)) {
      chosen.insert(layer);
      for (Move& move : left) {
        if (move.layers.erase(layer) > 0) move.gain = HUGE_VAL;
      }
    }
    std::erase_if(left, [](const Move& move) { return move.layers.empty(); });
  }
  for (std::size_t size = 0; std::exchange(size, chosen.size()) != chosen.size();) {
    for (const std::size_t layer : LayerSet(chosen)) {
      chosen.erase(layer);
      if (error_of(chosen) > limit) chosen.insert(layer);
    }
  }
  return chosen;
}

}  // namespace nndyno::layers
