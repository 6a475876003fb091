#include "nndyno/tasks/settle.h"

#include <fmt/format.h>

#include "nndyno/core/duration.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/record.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/samples/preparer.h"
#include "nndyno/samples/source/column.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

// A task with a truth finds its images by that, in a folder.
void mark_images(EvalOptions& options, const TaskKind& kind, bool may_generate) {
  InputOptions& inputs = options.inputs;
  require(!inputs.files.empty() || kind.only_images || (may_generate && kind.against_first),
          "there are no samples; give them with --input, or a folder of images with --images");
  if (!inputs.files.empty() && !kind.against_first && image_folder(options).empty()) {
    const auto folder = std::ranges::find_if(inputs.files, [](const InputFile& file) {
      std::error_code absent;
      return std::filesystem::is_directory(file.path, absent) && kind_of_samples(file) == SampleKind::images;
    });
    if (folder != inputs.files.end() || kind.only_images)
      (folder != inputs.files.end() ? *folder : inputs.files.front()).only_images = true;
  }
  for (const PreparationFlag& flag : idle_flags(inputs)) {
    require((flag.kind == SampleKind::images && kind.only_images) || (flag.name == "tokenizer" && kind.writes_words),
            fmt::format("--{} needs {} as --input", flag.name, flag.needs()));
  }
}

void refuse_others_flags(const EvalOptions& options, const TaskKind& kind) {
  for (const auto& [flag, given] : {std::pair("--head", options.head.has_value()),
                                    {"--ignore-label", options.ignore_label.has_value()},
                                    {"--pooling", options.pooling.has_value()},
                                    {"--max-error", options.max_error.has_value()},
                                    {"--label-column", options.label_column.has_value()},
                                    {"--normalizer", options.normalizer.has_value()},
                                    {"--window", options.window.has_value()},
                                    {"--predictions", options.predictions.has_value()}}) {
    if (!given || std::ranges::count(kind.flags, flag) > 0) continue;
    std::vector<std::string> names = task_names();
    std::erase_if(
        names, [flag = flag](const std::string& name) { return std::ranges::count(task_kind(name).flags, flag) == 0; });
    throw bad_input(fmt::format("{} needs --task {}", flag, join(names, " or ")));
  }
}

void check_flags_apply(const EvalOptions& options, const TaskKind& kind) {
  require(!options.label_column || image_folder(options).empty(),
          "--label-column needs --task classify, and a table as --input");
  require(!kind.writes_words || (!options.labels && !options.label_offset && !options.budget &&
                                 !options.check_preprocess && !options.ovic),
          fmt::format("--labels, --label-offset, --budget, --check-preprocess and --ovic cannot apply to --task {}",
                      kind.name));
  require(options.inputs.count.value_or(1) >= 1, "--input-count must be at least 1");
  const bool images = !kind.against_first && (kind.only_images || !image_folder(options).empty());
  require((images && options.inputs.files.size() <= 1) || (!options.ovic && !options.check_preprocess),
          "--ovic and --check-preprocess need a task with a truth, and a folder of images as its only input");
  require(!kind.against_first || (!options.truth && !options.labels && !options.label_offset && !options.budget),
          fmt::format("--task {} holds each sample against the first model, so --truth, --labels, --label-offset and "
                      "--budget cannot apply",
                      options.task));
}

void check_destination(const Path& path) {
  check_writable(path);
  if (!std::filesystem::is_regular_file(path)) return;
  const FileBytes file(path);
  const std::string_view text = trim(file.text());
  require(text.empty() || text == "[]" || are_predictions(text),
          path.string() + " holds something other than nndyno's predictions; name another file");
}

void check_language_flags(const EvalOptions& options) {
  InputOptions inputs = options.inputs;
  inputs.text.tokenizer.reset();
  const auto refuse = [](const std::string& flag, const auto& given) {
    require(!given, flag + " cannot apply to --task lm");
  };
  refuse("--images", !image_folder(options).empty());
  refuse("--truth", options.truth);
  refuse("--labels", options.labels);
  refuse("--label-offset", options.label_offset);
  refuse("--check-preprocess", options.check_preprocess);
  refuse("--budget", options.budget);
  refuse("--ovic", options.ovic);
  refuse("--output-name", options.output_name);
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

std::string image_folder(const EvalOptions& options) {
  const auto file = std::ranges::find(options.inputs.files, true, &InputFile::only_images);
  return file == options.inputs.files.end() ? "" : file->path;
}

EvalOptions settled_options(EvalOptions options, bool may_generate) {
  const TaskKind& kind = task_kind(options.task);
  refuse_others_flags(options, kind);
  if (kind.decodes) {
    check_language_flags(options);
    return options;
  }
  adjusted({}, options.inputs.image);  // refuses bad ones before any work
  mark_images(options, kind, may_generate);
  check_flags_apply(options, kind);
  if (options.budget && (*options.budget <= Duration::zero() || *options.budget > std::chrono::minutes(10))) {
    throw bad_input("--budget is the time for one image, above 0 and up to 10m");
  }
  if (options.predictions) check_destination(*options.predictions);
  return options.ovic ? with_ovic_protocol(options) : options;
}

void check_baseline(const EvalOptions& options, std::size_t jobs) {
  require(jobs > 1 || options.against || !options.max_drop, "--max-drop needs a second model or target");
  require(jobs > 1 || options.against || !options.min_accuracy || !task_kind(options.task).accuracy,
          "--min-accuracy needs a second model or target");
}

void check_options(const EvalOptions& options, bool has_truth, std::size_t jobs) {
  const TaskKind& kind = task_kind(options.task);
  require(
      jobs > 1 || !kind.against_first,
      fmt::format("--task {} holds a model against the first; name a second model, or a second --on", options.task));
  const char* const hint = kind.writes_words               ? "give --truth, or a text beside each clip"
                           : image_folder(options).empty() ? "give --truth, --label-column, or a folder for each class"
                                                           : "give --truth, or a folder for each class";
  if (!has_truth && !kind.against_first &&
      (options.min_accuracy || (options.max_drop && !kind.writes_words) || options.check_preprocess)) {
    throw bad_input(fmt::format("--min-accuracy, --max-drop and --check-preprocess need a truth; {}", hint));
  }
  if (options.against) return;  // a model that has no old version is named as such
  if (!has_truth && jobs == 1 && !options.predictions && !options.ovic) {
    throw bad_input(fmt::format("there is nothing to compare with; {}, or a second model or target", hint));
  }
  check_baseline(options, jobs);
  if (options.predictions && jobs > 1) {
    throw bad_input("--predictions takes one model on one target; run each by itself");
  }
}

void record_options(Document& document, const EvalOptions& options) {
  Settings& settings = document.settings;
  settings["task"] = options.task;
  InputOptions inputs = options.inputs;
  const TaskKind& kind = task_kind(options.task);
  // Such images are hashed as they are read.
  if (!kind.against_first && inputs.files.size() == 1 && inputs.files.front().only_images) inputs.files.clear();
  if (inputs.files.empty() && !kind.against_first) settings["images"] = image_folder(options);
  if (!inputs.files.empty() || inputs.count || any_given(inputs)) record_inputs(document, inputs);
  if (options.truth) settings["truth"] = *options.truth;
  if (options.labels) settings["labels"] = *options.labels;
  if (options.label_column) settings["label_column"] = *options.label_column;
  if (options.output_name) settings["output_name"] = *options.output_name;
  if (options.head) settings["head"] = name_of(*options.head);
  if (options.ignore_label) settings["ignore_label"] = std::to_string(*options.ignore_label);
  if (options.pooling) settings["pooling"] = name_of(*options.pooling);
  if (options.normalizer) settings["normalizer"] = name_of(*options.normalizer);
  if (options.budget) settings["budget"] = duration_text(*options.budget);
  if (options.ovic) settings["ovic"] = "true";
}

}  // namespace nndyno
