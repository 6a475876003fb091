#pragma once

#include "nndyno/metrics/likeness.h"
#include "nndyno/stats/mean.h"
#include "nndyno/tasks/sample_task.h"

namespace nndyno {

// What `agree` and `embed` both keep: the cosine and the relative error of each sample.
class LikenessTally : public Likeness {
 public:
  void describe(Result& result) const override;

 protected:
  explicit LikenessTally(const Task& task) : task_(task) {}

  // Throws for NaN.
  void count(std::int32_t sample, const VectorLikeness& likeness, const std::string& output);
  // Throws unless they have the same shape, but for axes of 1.
  void require_same_shape(std::int32_t sample, const TensorInfo& theirs, const TensorInfo& ours) const;
  // Puts it in the metrics, with its interval. Nothing if it has no value.
  static void record(Result& result, const std::string& key, const RunningMean& mean, Bounds possible);

  const Task& task_;
  bool worst_by_error_ = false;

 private:
  RunningMean cosine_;
  RunningMean error_;
  std::multimap<double, std::int32_t> worst_;
};

// Whether its numbers are amounts, and not indices, flags or text.
bool holds_amounts(const TensorInfo& output);

}  // namespace nndyno
