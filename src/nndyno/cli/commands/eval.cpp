#include "nndyno/measure/eval.h"

#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/core/text.h"

namespace nndyno::cli {
namespace {

template <class Enum>
Enum choice_of(const std::string& text) {
  if (const auto named = enum_named<Enum>(lowercase(text))) return *named;
  throw bad_input("'" + text + "' is not one of " + std::string(enum_names(Enum{})));
}

std::vector<double> numbers_of(const std::string& text) {
  std::vector<double> numbers;
  for (const std::string& part : split(text, ',')) numbers.push_back(number_of(std::string(trim(part))));
  return numbers;
}

int offset_of(const std::string& text) {
  const auto offset = parse_integer(text);
  if (!offset || *offset < -100'000 || *offset > 100'000) throw bad_input("'" + text + "' is not a small whole number");
  return static_cast<int>(*offset);
}

Size size_of(const std::string& text) {
  const Shape sides = parse_shape(text);
  if (sides.empty() || sides.size() > 2 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > 8192) {
    throw bad_input("write 224 or 640x480, with sides up to 8192");
  }
  return {static_cast<int>(sides.front()), static_cast<int>(sides.back())};
}

Flag required(Flag flag) {
  flag.required = true;
  return flag;
}

Flag min_accuracy_flag(std::optional<double>& least) {
  return {"--min-accuracy", "SHARE", "exit with 1 if top-1 or AP is lower, like 70%", into(least, share_of)};
}

FlagGroup dataset_flags(EvalOptions& options) {
  return {
      "Dataset",
      {required(with_choices<VisionTask>(
           {"--task", "TASK", "one of " + join(names_in<VisionTask>()), into(options.task, choice_of<VisionTask>)})),
       {"--images", "DIR", "the images, perhaps in a folder for each class", into(options.images)},
       {"--truth", "FILE", "labels, COCO JSON, YOLO's folder or data.yaml, or a folder of masks", into(options.truth)},
       {"--labels", "FILE", "the names of the model's classes, one a line", into(options.labels)},
       {"--label-offset", "N", "classify: the model's class less the truth's; detect: the truth's id less the model's",
        into(options.label_offset, offset_of)},
       {"--ignore-label", "N", "segment: the value in masks that is not counted (default: 255)",
        into(options.ignore_label, offset_of)}}};
}

FlagGroup preprocess_flags(EvalOptions& options) {
  PreprocessOptions& parts = options.preprocess;
  return {
      "Preprocessing",
      {with_choices(
           {"--preprocess", "PRESET",
            "inception, ovic, torchvision, stretch or letterbox (default: by the model's form)", into(parts.preset)},
           preprocess_presets()),
       with_choices<Framing>(
           {"--framing", "HOW", "square, cover, stretch or letterbox", into(parts.framing, choice_of<Framing>)}),
       {"--crop", "SHARE", "how much of the middle to keep, like 0.875", into(parts.crop, number_of)},
       with_choices<ResizeFilter>({"--resize", "FILTER", "nearest, area, bilinear, bicubic or lanczos",
                                   into(parts.filter, choice_of<ResizeFilter>)}),
       {"--mean", "N[,N,N]", "what is taken from pixels of 0 to 255", into(parts.mean, numbers_of)},
       {"--deviation", "N[,N,N]", "what they are then divided by", into(parts.deviation, numbers_of)},
       with_choices<ChannelOrder>({"--channels", "ORDER", "rgb or bgr", into(parts.channels, choice_of<ChannelOrder>)}),
       {"--size", "W[xH]", "where the model leaves it open (default: 224; 640 to detect, 512 to segment)",
        into(options.size, size_of)},
       switch_flag("--check-preprocess", "see whether other usual settings do clearly better",
                   options.check_preprocess)}};
}

}  // namespace

Command eval_command() {
  const auto options = std::make_shared<EvalOptions>();
  const auto outputs = std::make_shared<Outputs>();
  return {"eval",
          "Measure a classifier's or a detector's accuracy on images, beside its latency",
          {"nndyno eval net.tflite --task classify --images val/ --labels labels.txt --truth truth.txt --budget 30ms",
           "nndyno eval float.onnx int8.onnx --task classify --images val/ --max-drop 1%",
           "nndyno eval yolo.onnx --task detect --images val2017/ --truth instances_val2017.json"},
          {{"What to run",
            {list_flag("MODEL", "a model's file, a folder of models, or hf:OWNER/REPO/FILE", options->models),
             target_flag(options->targets),
             {"--output-name", "NAME", "the output to score (default: by shape)", into(options->output_name)},
             with_choices<DetectorHead>({"--head", "HEAD",
                                         "detect: " + join(names_in<DetectorHead>()) + " (default: by shape)",
                                         into(options->head, choice_of<DetectorHead>)}),
             {"--predictions", "FILE", "write the detections as COCO results", into(options->predictions)}}},
           dataset_flags(*options),
           preprocess_flags(*options),
           {"Limits",
            {{"--budget", "TIME", "inference time for each image; those not reached count as wrong",
              into(options->budget, parse_duration)},
             switch_flag("--ovic", "follow OVIC's protocol, and check the model against its rules", options->ovic),
             min_accuracy_flag(options->min_accuracy),
             {"--max-drop", "SHARE", "exit with 1 if it is further below the first result's, like 1%",
              into(options->max_drop, share_of)}}},
           device_flags(options->device),
           outputs->flags()},
          [=] {
            for (const auto& file : {options->truth, options->labels, options->predictions}) {
              if (file) outputs->keep_clear_of(*file);
            }
            return outputs->publish([&] { return eval(*options); });
          }};
}

Command score_command() {
  const auto options = std::make_shared<ScoreOptions>();
  const auto outputs = std::make_shared<Outputs>();
  return {"score",
          "Score detections in COCO's result format, with no model",
          {"nndyno score --truth instances_val2017.json detections.json"},
          {{"What to score",
            {list_flag("RESULTS", "a file of COCO results", options->results),
             required({"--truth", "FILE", "COCO annotations", into(options->truth)}),
             min_accuracy_flag(options->min_accuracy)}},
           outputs->flags()},
          [=] {
            outputs->keep_clear_of(options->truth);
            for (const std::string& file : options->results) outputs->keep_clear_of(file);
            return outputs->publish([&] { return score(*options); });
          }};
}

}  // namespace nndyno::cli
