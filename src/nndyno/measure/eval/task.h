// What differs between classifying and detecting.
#pragma once

#include <memory>

#include "nndyno/core/boxes.h"
#include "nndyno/measure/eval.h"
#include "nndyno/measure/eval/left_out.h"

namespace nndyno {

// Where an image lay in a model's input.
struct ImageFrame {
  std::int32_t image = 0;  // its place in Task::images()
  Size original;
  Size input;
  Placement placement;
};

// What a model made of one image. An empty one, as for an image beyond the budget, is wrong.
struct Prediction {
  std::int32_t image = 0;
  std::vector<int> classes;  // best first, counted as the truth counts them
  std::vector<Detection> boxes;
  std::optional<int> label_offset;
  int class_count = 0;                // the model's
  std::optional<std::size_t> output;  // which it was read from, where there was a choice
};

using Predictions = std::span<const Prediction>;

class Task {
 public:
  virtual ~Task() = default;

  const std::vector<std::string>& images() const { return images_; }
  const std::vector<Warning>& warnings() const { return warnings_; }
  const LeftOut& left_out() const { return left_out_; }
  virtual bool has_truth() const = 0;

  virtual Preprocess usual_preprocess(const TensorInfo& input, const std::vector<TensorInfo>& outputs) const = 0;

  // `shift` is added to the label offset.
  virtual Prediction read(const std::vector<Tensor>& outputs, const ImageFrame& frame, int shift) const = 0;

  virtual bool agree(const Prediction& a, const Prediction& b) const = 0;
  virtual std::string text_of(const Prediction& prediction) const = 0;
  virtual void write(Predictions /*predictions*/, const Path& /*file*/) const {}

  // The rest need a truth. This is top-1 or AP.
  virtual double figure(Predictions predictions) const = 0;

  // Fills in the metrics and the details of the evaluation, and warns of accuracy at the level of chance.
  virtual void describe(Predictions predictions, Result& result) const = 0;

  // A paired test at this level of significance. Both are of the same images.
  virtual AccuracyComparison compare(Predictions baseline, Predictions other, double level) const = 0;

  // Absent where it is too long to tell.
  virtual std::optional<std::string> truth_of(const Prediction& /*prediction*/) const { return std::nullopt; }

 protected:
  std::vector<std::string> images_;  // from the images' folder on
  std::vector<Warning> warnings_;
  LeftOut left_out_;
};

std::unique_ptr<Task> classification_task(const EvalOptions& options);
std::unique_ptr<Task> detection_task(const EvalOptions& options);

}  // namespace nndyno
