#pragma once

#include "nndyno/tasks/sample_task.h"

namespace nndyno {

// A scorer that can be held against another of its kind, on the same samples.
class TrialScorer : public Scorer {
 public:
  virtual std::optional<int> label_offset() const = 0;
  virtual AccuracyComparison against(const TrialScorer& baseline, double level) const = 0;
};

// Tries other usual settings on some of the images, and notes in the subject's evaluation how they did. `scorer_for`
// takes what to add to the label offset.
void check_preprocess(const SampleTask& task, ModelSubject& subject, const Preparer& preparer,
                      const std::function<std::unique_ptr<TrialScorer>(int shift)>& scorer_for);

}  // namespace nndyno
