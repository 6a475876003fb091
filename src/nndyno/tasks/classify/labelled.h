// Samples with their classes: images in a folder, or samples of any kind.
#pragma once

#include "nndyno/tasks/classify/class_truth.h"
#include "nndyno/tasks/image/image_task.h"
#include "nndyno/tasks/sample_task.h"

namespace nndyno {

class LabelledImageTask : public ImageTask {
 public:
  explicit LabelledImageTask(const EvalOptions& options);

  std::optional<std::string> output_problem(const std::vector<TensorInfo>& outputs) const override;

 protected:
  Preprocess usual_preprocess(const TensorInfo& input, const std::vector<TensorInfo>& outputs) const override;

  std::optional<ClassTruth> truth_;
};

class LabelledSampleTask : public SampleTask {
 public:
  LabelledSampleTask(const EvalOptions& options, const FirstModel& first);

 protected:
  std::optional<ClassTruth> truth_;

 private:
  SpeltLabels labels_from_samples();
  SpeltLabels labels_from_file(const Path& truth, const Labels& labels);
};

}  // namespace nndyno
