#include "nndyno/measure/eval/options.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/record.h"
#include "nndyno/samples/coco.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/measure/eval/verdicts.h"

namespace nndyno {
namespace {

void place_samples(EvalOptions& options, const TaskKind& kind, bool may_generate) {
  InputOptions& inputs = options.inputs;
  const bool said_images = !options.images.empty();
  if (said_images) inputs.files.insert(inputs.files.begin(), {"", std::exchange(options.images, {})});
  for (const PreparationFlag& flag : idle_flags(inputs)) {
    if (flag.kind != SampleKind::images || (kind.any_samples && !said_images))
      throw bad_input(fmt::format("--{} needs {} as --input", flag.name, flag.needs()));
  }
  const bool plain = inputs.files.size() <= 1 && inputs.shapes.empty() && inputs.dims.empty() && inputs.fills.empty();
  require(plain || kind.any_samples,
          fmt::format("--task {} takes one folder of images, and no --shape, --dim or --fill; --size sets their size",
                      name_of(options.task)));
  require(!inputs.files.empty() || !kind.any_samples || (may_generate && kind.against_first),
          "there are no samples; give them with --input, or a folder of images with --images");
  if (inputs.files.empty() || !plain || kind.against_first) return;
  const std::string& path = inputs.files.front().path;
  std::error_code absent;
  if (!kind.any_samples || said_images ||
      (std::filesystem::is_directory(path, absent) && kind_of_samples(path) == SampleKind::images))
    options.images = std::exchange(inputs.files, {}).front().path;
}

void check_flags_apply(const EvalOptions& options, const TaskKind& kind) {
  require(!options.head || options.task == VisionTask::detect, "--head is for --task detect");
  require(!options.ignore_label || options.task == VisionTask::segment, "--ignore-label is for --task segment");
  require(!options.pooling || options.task == VisionTask::embed, "--pooling needs --task embed");
  require(!options.max_error || kind.against_first, "--max-error needs --task agree or embed");
  require(!options.label_column || (options.task == VisionTask::classify && options.images.empty()),
          "--label-column needs --task classify, and a table as --input");
  require(options.inputs.count.value_or(1) >= 1, "--input-count must be at least 1");
  require(options.inputs.files.empty() || (!options.ovic && !options.check_preprocess),
          "--ovic and --check-preprocess need a task with a truth, and a folder of images as its only input");
  require(!kind.against_first || (!options.truth && !options.labels && !options.label_offset && !options.budget),
          fmt::format("--task {} holds each sample against the first model, so --truth, --labels, --label-offset and "
                      "--budget cannot apply",
                      name_of(options.task)));
}

void check_language_flags(const EvalOptions& options) {
  InputOptions inputs = options.inputs;
  inputs.text.tokenizer.reset();
  const auto refuse = [](const std::string& flag, const auto& given) {
    require(!given, flag + " cannot apply to --task lm");
  };
  refuse("--images", !options.images.empty());
  refuse("--truth", options.truth);
  refuse("--labels", options.labels);
  refuse("--label-offset", options.label_offset);
  refuse("--label-column", options.label_column);
  refuse("--ignore-label", options.ignore_label);
  refuse("--check-preprocess", options.check_preprocess);
  refuse("--budget", options.budget);
  refuse("--ovic", options.ovic);
  require(!options.max_error, "--max-error cannot apply to --task lm; gate it with --max-drop or --min-accuracy");
  refuse("--predictions", options.predictions);
  refuse("--output-name", options.output_name);
  refuse("--head", options.head);
  refuse("--pooling", options.pooling);
  refuse("--shape", !inputs.shapes.empty());
  refuse("--dim", !inputs.dims.empty());
  refuse("--fill", !inputs.fills.empty());
  for (const PreparationFlag& flag : preparation_flags(inputs)) refuse("--" + flag.name, true);
  require(inputs.files.size() == 1 && !std::filesystem::is_directory(inputs.files.front().path),
          "--task lm takes one --input: a file of text, or an .npy of token ids");
  require(options.window.value_or(2) >= 2 && options.window.value_or(2) <= 1 << 20,
          "--window must be from 2 to 1048576");
  require(inputs.count.value_or(1) >= 1, "--input-count must be at least 1");
}

}  // namespace

EvalOptions settled_options(EvalOptions options, bool may_generate) {
  if (options.task == VisionTask::lm) {
    check_language_flags(options);
    return options;
  }
  require(!options.window, "--window needs --task lm");
  InputOptions& inputs = options.inputs;
  if (options.preprocess == PreprocessOptions()) options.preprocess = image_options(inputs);
  if (!options.size) options.size = inputs.size;
  std::tie(inputs.image, inputs.size) = std::tie(options.preprocess, options.size);
  adjusted({}, options.preprocess);  // refuses bad ones before any work
  const TaskKind& kind = task_kind(options.task);
  place_samples(options, kind, may_generate);
  check_flags_apply(options, kind);
  if (options.budget && (*options.budget <= Duration::zero() || *options.budget > std::chrono::minutes(10))) {
    throw bad_input("--budget is the time for one image, above 0 and up to 10m");
  }
  if (options.predictions) check_coco_destination(*options.predictions);
  return options.ovic ? with_ovic_protocol(options) : options;
}

void check_baseline(const EvalOptions& options, std::size_t jobs) {
  for (const Limit& limit : limits_of(limit_flags_of(options)))
    require(jobs > 1 || options.against || !limit.needs_baseline(), limit.flag + " needs a second model or target");
}

void check_options(const EvalOptions& options, const Task& task, std::size_t jobs) {
  const TaskKind& kind = task_kind(options.task);
  require(jobs > 1 || !kind.against_first,
          fmt::format("--task {} holds a model against the first; name a second model, or a second --on",
                      name_of(options.task)));
  const char* const hint = options.images.empty() ? "give --truth, --label-column, or a folder for each class"
                                                  : "give --truth, or a folder for each class";
  if (!task.has_truth() && !kind.against_first &&
      (options.min_accuracy || options.max_drop || options.check_preprocess)) {
    throw bad_input(fmt::format("--min-accuracy, --max-drop and --check-preprocess need a truth; {}", hint));
  }
  for (const Limit& limit : limits_of(limit_flags_of(options))) {
    require(task.has_truth() || !limit.on_quality() || limit.needs_baseline(),
            fmt::format("{} needs a truth; {}", limit.text, hint));
  }
  if (options.against) return;  // a model that has no old version is named as such
  if (!task.has_truth() && jobs == 1 && !options.predictions && !options.ovic) {
    throw bad_input(fmt::format("there is nothing to compare with; {}, or a second model or target", hint));
  }
  check_baseline(options, jobs);
  if (options.predictions && (!kind.writes_predictions || jobs > 1)) {
    throw bad_input("--predictions needs --task detect, and one model on one target");
  }
}

void record_options(Document& document, const EvalOptions& options) {
  Settings& settings = document.settings;
  settings["task"] = name_of(options.task);
  if (options.inputs.files.empty()) settings["images"] = options.images;
  if (!options.inputs.files.empty() || options.inputs.count) record_inputs(document, options.inputs);
  if (options.truth) settings["truth"] = *options.truth;
  if (options.labels) settings["labels"] = *options.labels;
  if (options.label_column) settings["label_column"] = *options.label_column;
  if (options.output_name) settings["output_name"] = *options.output_name;
  if (options.head) settings["head"] = name_of(*options.head);
  if (options.ignore_label) settings["ignore_label"] = std::to_string(*options.ignore_label);
  if (options.pooling) settings["pooling"] = name_of(*options.pooling);
  if (options.budget) settings["budget"] = duration_text(*options.budget);
  if (options.ovic) settings["ovic"] = "true";
  record_limits(settings, limit_flags_of(options));
}

}  // namespace nndyno
