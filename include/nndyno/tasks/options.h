// How quality is measured.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nndyno/device/options.h"
#include "nndyno/samples/options.h"

namespace nndyno {

// How a detector's outputs are laid out. docs/eval.md describes each.
NNDYNO_ENUM(DetectorHead, tflite, yolov8, yolov5, end_to_end, detr, rt_detr, yolox)

// How an encoder's vectors for each position become one.
NNDYNO_ENUM(Pooling, mean, first, last)

// What is made of a text before its words are counted.
NNDYNO_ENUM(TextNormalizer, english, basic, none)

struct EvalOptions {
  std::vector<std::string> models;  // files, folders, or hf:OWNER/REPO/FILE
  std::vector<Target> targets;      // none: each model's default runtime
  DeviceOptions device;
  std::string task = "classify";  // or agree, embed, detect, segment, lm or transcribe
  std::optional<std::string> truth;
  std::optional<std::string> labels;
  std::optional<int> label_offset;
  bool check_preprocess = false;
  std::optional<Duration> budget;  // for one image
  bool ovic = false;
  std::optional<double> min_accuracy;
  std::optional<double> max_drop;
  std::optional<std::string> predictions;
  std::optional<std::string> output_name;  // absent: chosen by shape
  InputOptions inputs;
  std::optional<std::string> label_column;
  std::optional<DetectorHead> head;  // absent: the one that fits the outputs and the truth
  std::optional<int> ignore_label;   // in masks; absent: 255
  std::optional<Pooling> pooling;
  std::optional<double> max_error;
  std::optional<std::int64_t> window;  // in tokens; absent: 512, or the shortest context
  std::vector<std::string> bounds;     // on any figure, as --limit takes them: "top_5>=90%"
  // A revision of the working folder's git repository. Each model is then held against its version there.
  std::optional<std::string> against;
  std::optional<TextNormalizer> normalizer;  // absent: by the language
};

}  // namespace nndyno
