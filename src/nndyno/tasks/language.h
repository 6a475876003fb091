// `eval --task lm`: how well a language model foresees a text, and how near it comes to the first model.
#pragma once

#include "nndyno/metrics/next_token.h"
#include "nndyno/result/document.h"
#include "nndyno/stats/mean.h"

namespace nndyno {

// It keeps sums, not logits. A window is the independent sample.
class LanguageTally {
 public:
  // `first` is null for the model that the others are held against.
  void add(const NextToken& ours, const NextToken* first, std::int64_t token);
  void end_window();

  // Fills in the metrics and the evaluation. It is held against the first only if each token was.
  void describe(Result& result) const;

 private:
  struct Window {
    double tokens = 0;
    double surprise = 0;
    double excess = 0;  // of surprise, over the first's
    double divergence = 0;
    double agreed = 0;
  };

  Window window_;
  std::int64_t windows_ = 0;
  std::int64_t tokens_ = 0;
  std::int64_t compared_ = 0;
  std::int64_t flips_ = 0;
  GroupedMean surprise_;
  GroupedMean excess_;
  GroupedMean divergence_;
  GroupedMean agreement_;
};

}  // namespace nndyno
