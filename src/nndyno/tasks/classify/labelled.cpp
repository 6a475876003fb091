#include "nndyno/tasks/classify/labelled.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/samples/dataset.h"
#include "nndyno/samples/npy.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

ClassList listed_classes(const EvalOptions& options) {
  return options.labels ? ClassList{read_labels(*options.labels), *options.labels} : ClassList();
}

SpeltLabels spelt_labels(const std::vector<std::string>& labels) {
  SpeltLabels spelt;
  for (const std::string& label : labels) spelt.add(label);
  return spelt;
}

void note_guessed_column(const LabelledImages& set, std::vector<Warning>& warnings) {
  if (!set.guessed_column) return;
  warnings.push_back({Doubt::guessed_column, fmt::format("the truth's labels were taken from column {}; if that is wrong, "
                                                    "call the right one 'label' in a header row",
                                                    *set.guessed_column)});
}

void require_truth_for_offset(const EvalOptions& options, const SpeltLabels& spelt) {
  require(!options.label_offset || !spelt.places.empty(),
          "--label-offset needs a truth; give --truth, or a folder for each class");
}

// Exporters write LABEL_0 and so on where they know no names.
ClassList classes_of_model(const FirstModel& first, const SpeltLabels& spelt) {
  const std::vector<std::string> names = first.facts.class_names();
  ClassList list{Labels(names), "the model's config.json"};
  const auto named = [&](const std::string& label) { return !list.labels.classes_named(label).empty(); };
  const auto number = [](const std::string& label) { return parse_number(label).has_value(); };
  const bool fits = std::ranges::any_of(spelt.distinct, named) || std::ranges::all_of(spelt.distinct, number);
  return !names.empty() && fits ? list : ClassList();
}

}  // namespace

LabelledImageTask::LabelledImageTask(const EvalOptions& options) : ImageTask(options, 224) {
  ImageFolder folder = list_images(options.images);
  if (!options.truth) drop_aliases(folder, options.images);
  ClassList classes = listed_classes(options);
  LabelledImages set = options.truth ? label_by_file(std::exchange(folder.images, {}), *options.truth, classes.labels)
                                     : label_by_folder(std::exchange(folder.images, {}));
  const SpeltLabels spelt = spelt_labels(set.labels);
  require_truth_for_offset(options, spelt);
  truth_.emplace(spelt, options.truth.value_or(options.images), !options.truth, std::move(classes),
                 options.label_offset);
  samples_ = std::move(set.images);
  left_out_.add(Doubt::unlabelled_images, "images with no label", set.unlabelled);
  left_out_.add(Doubt::missing_images, "rows of the truth that name no image, or lack a label", set.missing);
  left_out_.add_unread(folder);
  warn_of_others(warnings_, folder);
  note_guessed_column(set, warnings_);
}

Preprocess LabelledImageTask::usual_preprocess(const TensorInfo& input,
                                               const std::vector<TensorInfo>& /*outputs*/) const {
  return follows_ovic() ? preprocess_preset("ovic") : classifier_preprocess(input);
}

std::optional<std::string> LabelledImageTask::output_problem(const std::vector<TensorInfo>& outputs) const {
  return follows_ovic() ? ovic_classifier_problem(outputs) : std::nullopt;
}

LabelledSampleTask::LabelledSampleTask(const EvalOptions& options, const FirstModel& first)
    : SampleTask(options, first) {
  require(!options.truth || !options.label_column, "give --truth or --label-column, not both");
  ClassList classes = listed_classes(options);
  const SpeltLabels spelt = options.truth ? labels_from_file(*options.truth, classes.labels) : labels_from_samples();
  require_truth_for_offset(options, spelt);
  if (!options.labels) classes = classes_of_model(first, spelt);
  const bool from_folders = !options.truth && source().lead().labels_are_folders();
  truth_.emplace(spelt, options.truth.value_or(options.inputs.files.front().path), from_folders, std::move(classes),
                 options.label_offset);
}

// GLUE's test sets have -1 for no label.
SpeltLabels LabelledSampleTask::labels_from_samples() {
  const SampleColumn& column = source().lead();
  SpeltLabels spelt;
  std::vector<std::string> unlabelled;
  std::vector<std::string> broken;
  for (std::size_t i = 0, end = column.has_labels() ? column.size() : 0; i < end; ++i) {
    if (const std::string label = column.label(i).value_or(""); !label.empty() && label != "-1") {
      spelt.add(label);
      places_.push_back(i);
      continue;
    }
    try {
      column.read(i);
      unlabelled.push_back(column.name(i));
    } catch (const Error& error) {
      broken.emplace_back(error.what());
    }
  }
  if (places_.empty()) return spelt;
  left_out_.add(Doubt::unlabelled_samples, "samples with no label", unlabelled);
  left_out_.add_broken(broken, source().kind());
  return spelt;
}

SpeltLabels LabelledSampleTask::labels_from_file(const Path& truth, const Labels& labels) {
  const SampleColumn& column = source().lead();
  const auto require_one_each = [&](std::size_t count) {
    require(count == column.size(),
            fmt::format("{} has {} labels for {} samples; it needs one for each, in their order", truth.string(), count,
                        column.size()));
  };
  SpeltLabels spelt;
  if (lowercase(truth.extension().string()) == ".npy") {
    const ArrayRows rows = rows_of(read_npy(truth));
    require_one_each(rows.info.shape.empty() ? 0 : rows.info.shape[0]);
    for (std::size_t i = 0; i < column.size(); ++i) spelt.add(label_in(rows.row(i), truth));
    return spelt;
  }
  if (!column.from_files) {
    const std::vector<TextLine> lines = one_label_each(read_lines(truth), column.size(), labels);
    require_one_each(lines.size());
    for (const TextLine& line : lines) spelt.add(line.text);
    return spelt;
  }
  std::vector<std::string> names(column.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = column.name(i);
  const LabelledImages set = label_by_file(names, truth, labels);
  for (std::size_t i = 0; places_.size() < set.images.size(); ++i) {
    if (names[i] == set.images[places_.size()]) places_.push_back(i);
  }
  left_out_.add(Doubt::unlabelled_samples, "samples with no label", set.unlabelled);
  left_out_.add(Doubt::missing_samples, "rows of the truth that name no sample, or lack a label", set.missing);
  note_guessed_column(set, warnings_);
  return spelt_labels(set.labels);
}

}  // namespace nndyno
