#pragma once

#include "nndyno/device/options.h"
#include "nndyno/device/target.h"
#include "nndyno/result/document.h"

namespace nndyno {

// A preset, and the parts of it to change.
struct PreprocessOptions {
  std::optional<std::string> preset;  // absent: the usual one for the model's form
  std::optional<Framing> framing;
  std::optional<double> crop;
  std::optional<ResizeFilter> filter;
  std::optional<std::vector<double>> mean;  // one number or three
  std::optional<std::vector<double>> deviation;
  std::optional<ChannelOrder> channels;
  bool operator==(const PreprocessOptions&) const = default;
};

struct EvalOptions {
  std::vector<std::string> models;  // files, folders, or hf:OWNER/REPO/FILE
  std::vector<Target> targets;      // none: each model's default runtime
  DeviceOptions device;
  VisionTask task = VisionTask::classify;
  std::string images;
  std::optional<std::string> truth;
  std::optional<std::string> labels;
  std::optional<int> label_offset;
  PreprocessOptions preprocess;
  std::optional<Size> size;  // where a model leaves it open
  bool check_preprocess = false;
  std::optional<Duration> budget;  // for one image
  bool ovic = false;
  std::optional<double> min_accuracy;
  std::optional<double> max_drop;
  std::optional<std::string> predictions;
  std::optional<std::string> output_name;  // absent: chosen by shape
};

// Measures each model on each target. What goes wrong with one of them is in its result; bad options and a bad
// dataset are thrown.
Document eval(const EvalOptions& options);

struct ScoreOptions {
  std::string truth;
  std::vector<std::string> results;
  std::optional<double> min_accuracy;
};

// Scores COCO result files.
Document score(const ScoreOptions& options);

}  // namespace nndyno
