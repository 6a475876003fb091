// A clip that takes a model several runs: the chunks of a stream, or the windows of a long recording.
#pragma once

#include <functional>

#include "nndyno/protocol/messages.h"

namespace nndyno {

struct Piece {
  protocol::Step step;
  double seconds = 0;  // of the audio that is new in it
};

// Makes each in turn, so that memory does not grow with the clip. Absent at the end.
using Pieces = std::function<std::optional<Piece>()>;

struct Clip {
  bool streamed = false;
  std::function<Pieces()> from_start;  // the preparer must outlive it
};

// Puts the outputs of a clip's runs together as one answer. Each gets a new first axis for the runs, or where its
// shape varies becomes one row. The state that is carried is no part of the answer, unless there is nothing else.
class ClipOutputs {
 public:
  void add(const protocol::Step& step, std::vector<Tensor> outputs);
  std::vector<Tensor> take() &&;

 private:
  std::vector<Tensor> all_;
  std::vector<bool> alike_;
  std::vector<std::int64_t> elements_;
  std::vector<TensorInfo> carried_;
  std::int64_t runs_ = 0;
};

// Gives a step the state that the step before it left, as inputs of its own.
void settle_state(protocol::Step& step, const std::vector<Tensor>& last_outputs);

}  // namespace nndyno
