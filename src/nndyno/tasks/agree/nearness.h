#pragma once

#include "nndyno/agreement/outputs.h"
#include "nndyno/metrics/similarity.h"
#include "nndyno/stats/mean.h"
#include "nndyno/tasks/sample_task.h"

namespace nndyno {

// How near a model's outputs come to the first model's, for `agree` and `embed`. It keeps sums, not outputs.
class Nearness : public Scorer {
 public:
  void add(const Answer& ours, const Answer* first) final {
    if (first == nullptr) throw FailedCheck("the first result failed, so there is nothing to compare it with");
    compare(*first, ours);
  }
  void describe(Result& result) const override;

 protected:
  explicit Nearness(const SampleTask& task) : task_(task) {}

  virtual void compare(const Answer& first, const Answer& ours) = 0;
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

  const SampleTask& task_;
  bool worst_by_error_ = false;

 private:
  RunningMean cosine_;
  RunningMean error_;
  std::multimap<double, std::int32_t> worst_;
  double worst_part_error_ = 0;
  std::string worst_part_;
};

}  // namespace nndyno
