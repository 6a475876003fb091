#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/commands/eval_flags.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/measure/commands.h"
#include "nndyno/tasks/registry.h"

namespace nndyno::cli {
namespace {

int offset_of(const std::string& text) {
  const auto offset = parse_integer(text);
  if (!offset || *offset < -100'000 || *offset > 100'000) throw bad_input("'" + text + "' is not a small whole number");
  return static_cast<int>(*offset);
}

Flag required(Flag flag) {
  flag.required = true;
  return flag;
}

Flag min_accuracy_flag(std::optional<double>& least) {
  return {"--min-accuracy", "SHARE", "exit with 1 if top-1, AP, mIoU, the cosine or lm's agreement is lower, like 70%",
          into(least, share_of)};
}

FlagGroup preprocess_flags(EvalOptions& options) {
  FlagGroup group = preparation_flag_group(options.inputs);
  group.flags.push_back(switch_flag("--check-preprocess", "see whether other usual settings do clearly better",
                                    options.check_preprocess));
  return group;
}

}  // namespace

FlagGroup dataset_flags(EvalOptions& options) {
  return {
      "Dataset",
      {required(
           with_choices({"--task", "TASK", "one of " + join(task_names()),
                         into(options.task, [](const std::string& text) { return task_kind(lowercase(text)).name; })},
                        task_names())),
       {"--images", "DIR", "the images, perhaps in a folder for each class; --input takes other samples too",
        [&options](const std::string& folder) {
          std::erase_if(options.inputs.files, std::mem_fn(&InputFile::only_images));
          options.inputs.files.insert(options.inputs.files.begin(), {"", folder, true});
        }},
       {"--truth", "FILE", "labels, COCO JSON, YOLO's folder or data.yaml, a folder of masks, or transcripts",
        into(options.truth)},
       {"--label-column", "NAME",
        "the column of a table that holds the labels or the transcripts (default: by its name)",
        into(options.label_column)},
       {"--labels", "FILE", "the names of the model's classes, one a line", into(options.labels)},
       {"--label-offset", "N", "classify: the model's class less the truth's; detect: the truth's id less the model's",
        into(options.label_offset, offset_of)},
       {"--ignore-label", "N", "segment: the value in masks that is not counted (default: 255)",
        into(options.ignore_label, offset_of)}}};
}

FlagGroup reading_flags(EvalOptions& options) {
  FlagGroup group{"Reading the outputs",
                  {{"--output-name", "NAME", "the output to score (default: by shape)", into(options.output_name)},
                   with_choices<DetectorHead>({"--head", "HEAD",
                                               "detect: " + join(names_in<DetectorHead>()) + " (default: by shape)",
                                               into(options.head, choice_of<DetectorHead>)}),
                   with_choices<Pooling>({"--pooling", "HOW", "embed: mean (default), first or last of the positions",
                                          into(options.pooling, choice_of<Pooling>)}),
                   {"--window", "N", "lm: the tokens in a window (default: 512, or the shortest context)",
                    into(options.window, count_of)},
                   with_choices<TextNormalizer>({"--normalizer", "NAME",
                                                 "transcribe: english, basic or none (default: by the language)",
                                                 into(options.normalizer, choice_of<TextNormalizer>)})}};
  std::ranges::move(decoding_flags(options.inputs.decoding), std::back_inserter(group.flags));
  return group;
}

Command eval_command() {
  const auto options = std::make_shared<EvalOptions>();
  const auto outputs = std::make_shared<Outputs>();
  return {"eval",
          "Measure a model's quality on your samples, beside its latency",
          {"nndyno eval net.tflite --task classify --images val/ --truth truth.txt --budget 30ms",
           "nndyno eval float.onnx int8.onnx --task classify --images val/ --max-drop 1%",
           "nndyno eval encoder.onnx encoder_int8.onnx --task embed --input sentences.txt",
           "nndyno eval whisper/ --task transcribe --input clips/ --truth transcripts.tsv",
           "nndyno eval fp32/ int4/ --task lm --input article.txt",
           "nndyno eval yolo.onnx --task detect --images val2017/ --truth instances_val2017.json"},
          {{"What to run",
            {list_flag("MODEL", "a model's file, a folder of models, or hf:OWNER/REPO/FILE", options->models),
             target_flag(options->targets),
             outputs->writing_file({"--predictions", "FILE",
                                    "write the detections as COCO results, or the transcripts as JSON Lines",
                                    into(options->predictions)})}},
           dataset_flags(*options),
           reading_flags(*options),
           input_flags(options->inputs),
           preprocess_flags(*options),
           {"Limits",
            {{"--budget", "TIME", "inference time for each image; those not reached count as wrong",
              into(options->budget, parse_duration)},
             switch_flag("--ovic", "follow OVIC's protocol, and check the model against its rules", options->ovic),
             min_accuracy_flag(options->min_accuracy),
             {"--max-drop", "SHARE",
              "exit with 1 if it is further below the first result's, or the perplexity or wer above, like 1%",
              into(options->max_drop, share_of)},
             {"--max-error", "SHARE", "agree, embed: exit with 1 if the relative error is higher, like 2%",
              into(options->max_error, share_of)},
             bound_flag(options->bounds, "neighbour_overlap>=90%"),
             against_flag(options->against)}},
           device_flags(options->device),
           outputs->flags()},
          [=] { return outputs->publish([&] { return eval(*options); }); }};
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
             min_accuracy_flag(options->min_accuracy), bound_flag(options->bounds, "AP50>=60%")}},
           outputs->flags()},
          [=] { return outputs->publish([&] { return score(*options); }); }};
}

}  // namespace nndyno::cli
