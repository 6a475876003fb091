#pragma once

#include "nndyno/agreement/outputs.h"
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

  // For each of the first model's outputs, this model's. Throws if either has one that the other lacks.
  static std::vector<const Tensor*> matched(const std::vector<Tensor>& theirs, const std::vector<Tensor>& ours);
  // Throws for NaN, and unless they have the same shape but for axes of 1.
  agreement::Distance distance_of(std::int32_t sample, const Tensor& theirs, const Tensor& ours);
  // `distance` is the worst of the sample's outputs.
  void count(std::int32_t sample, const agreement::Distance& distance);
  // Names the part of an output that was furthest off, if any was further than its whole.
  std::string parts_text() const;
  // Puts it in the metrics, with its interval. Nothing if it has no value.
  static void record(Result& result, const std::string& key, const RunningMean& mean, Bounds possible);

  const Task& task_;
  bool worst_by_error_ = false;

 private:
  RunningMean cosine_;
  RunningMean error_;
  std::multimap<double, std::int32_t> worst_;
  double worst_part_error_ = 0;
  std::string worst_part_;
};

}  // namespace nndyno
