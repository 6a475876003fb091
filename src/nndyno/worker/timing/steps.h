#pragma once

#include "nndyno/adapter/marshal.h"
#include "nndyno/worker/loaded.h"

namespace nndyno::worker {

// A model with the inputs that rounds take it through, over and over.
class Steps {
 public:
  Steps(LoadedModel& model, std::vector<protocol::Step> steps);

  LoadedModel& model() const { return model_; }
  std::size_t size() const { return steps_.size(); }
  // The step whose inputs the model has.
  std::optional<std::size_t> current() const { return current_; }
  // To this or another handle, which carries its own state.
  void write_to(LoadedModel& model, std::size_t step) const {
    model.write_inputs(views_[step], steps_[step].carried());
  }

  // Whether the next run needs feed() first.
  bool needs_feeding() const { return !current_ || steps_.size() > 1 || steps_.front().reset; }
  // Moves on to the next step, with the reset that it may ask for.
  void feed() { write(advance()); }
  // The same, but gives the step and does not write it.
  std::size_t advance();
  // Makes this step the next.
  void seek(std::int64_t step);
  void write(std::size_t step);

  protocol::CopyTimes time_copies(std::int64_t runs);
  std::optional<protocol::DenormalTimes> time_denormals(std::int64_t runs);

 private:
  LoadedModel& model_;
  std::vector<protocol::Step> steps_;
  std::vector<adapter::TensorViews> views_;
  std::optional<std::size_t> current_;
  std::size_t next_ = 0;
};

// Throws unless each input's data fits its type and shape, so that no adapter need ask.
void check_inputs(const protocol::Step& step);

}  // namespace nndyno::worker
