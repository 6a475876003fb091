#pragma once

#include "nndyno/worker/loaded.h"

namespace nndyno::worker {

// Takes a model through its steps, over and over, and times it.
class Rounds {
 public:
  Rounds(LoadedModel& model, std::vector<protocol::Step> steps);

  protocol::RoundTimes round(const protocol::Round& request);
  protocol::CopyTimes time_copies(std::int64_t runs);
  std::optional<protocol::DenormalTimes> time_denormals(std::int64_t runs);

  const adapter::TensorViews& first_inputs() const { return views_.front(); }

 private:
  bool needs_feeding() const;
  void feed();
  void check(protocol::RoundTimes& times);
  void time_steps(const protocol::Round& request, Clock::time_point round_start, protocol::RoundTimes& times);
  void time_passes(const protocol::Round& request, Clock::time_point round_start, protocol::RoundTimes& times);
  Duration pass(protocol::RoundTimes& times);

  LoadedModel& model_;
  std::vector<protocol::Step> steps_;
  std::vector<adapter::TensorViews> views_;
  std::vector<std::optional<std::size_t>> sent_hashes_;
  std::vector<Duration> samples_;
  std::optional<std::size_t> step_;  // the one whose inputs the model has
  std::int64_t unchecked_passes_ = 0;
};

// Throws unless each input's data fits its type and shape, so that no adapter need ask.
void check_inputs(const protocol::Step& step);

}  // namespace nndyno::worker
