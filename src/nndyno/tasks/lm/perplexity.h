// How well a language model foresees a text, and how near it comes to the first model.
#pragma once

#include "nndyno/metrics/next_token.h"
#include "nndyno/stats/mean.h"
#include "nndyno/tasks/task.h"

namespace nndyno {

// Each answer is the logits for a piece of a window, whose number is the sample's index, and whose truth is the tokens
// that come next. It keeps sums, not logits. A window is the independent sample.
class Perplexity final : public Scorer {
 public:
  void add(const Answer& ours, const Answer* first) override;
  // It is held against the first only if each token was.
  void describe(Result& result) const override;

 private:
  struct Window {
    double tokens = 0;
    double surprise = 0;
    double excess = 0;  // of surprise, over the first's
    double divergence = 0;
    double agreed = 0;
  };

  std::vector<Window> windows_;
  NextToken ours_;
  NextToken theirs_;
  std::int64_t tokens_ = 0;
  std::int64_t compared_ = 0;
  std::int64_t flips_ = 0;
};

}  // namespace nndyno
