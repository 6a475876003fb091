// What the handles of feed_back have in common.
#pragma once

#include "nndyno/adapter/implement.h"

namespace nndyno::runtimes {

using Feedback = std::vector<adapter::Feedback>;

// A model's tensors, and for each its place in the feedback, if it has one.
struct Ports {
  std::vector<TensorInfo> all;
  std::vector<std::optional<std::size_t>> fed;

  // Each throws unless the model has every tensor that the feedback names.
  static Ports of_inputs(std::vector<TensorInfo> inputs, const Feedback& feedback);
  static Ports of_outputs(std::vector<TensorInfo> outputs, const Feedback& feedback);

  // In `all`. Throws unless the feedback names it.
  std::size_t place_of(const std::string& name) const;

  std::vector<TensorInfo> others;   // those that are not fed back
  std::vector<std::size_t> places;  // of the others, in `all`
};

class Looped : public adapter::Model {
 public:
  void compile(const adapter::CompileRequest& /*request*/) final { throw bad_input("the model is compiled already"); }
  InForce in_force() final { throw bad_input("only the model's first handle says what is in force"); }
};

}  // namespace nndyno::runtimes
