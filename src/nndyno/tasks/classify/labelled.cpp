#include "nndyno/tasks/classify/labelled.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/dataset.h"
#include "nndyno/samples/npy.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

void add_unlabelled(LeftOut& left_out, const SampleColumn& column, std::span<const std::string> names) {
  if (column.listed) return left_out.add(Doubt::unlabelled_images, "images with no label", names);
  left_out.add(Doubt::unlabelled_samples, "samples with no label", names);
}

// GLUE's test sets have -1 for no label.
Labelling labels_from_samples(const SampleColumn& column, LeftOut& left_out) {
  Labelling found;
  std::vector<std::string> unlabelled;
  std::vector<std::string> broken;
  for (std::int32_t i = 0, end = column.has_labels() ? static_cast<std::int32_t>(column.size()) : 0; i < end; ++i) {
    if (const std::string label = column.label(i).value_or(""); !label.empty() && (label != "-1" || column.listed)) {
      found.spelt.add(label);
      found.places.push_back(i);
      continue;
    }
    try {
      if (!column.listed) column.read(i);
      unlabelled.push_back(column.name(i));
    } catch (const Error& error) {
      broken.emplace_back(error.what());
    }
  }
  if (found.places.empty()) return found;
  add_unlabelled(left_out, column, unlabelled);
  left_out.add_broken(broken, column.kind);
  return found;
}

Labelling labels_in_order(const SampleColumn& column, const Path& truth, const Labels& labels) {
  const auto require_one_each = [&](std::size_t count) {
    require(count == column.size(),
            fmt::format("{} has {} labels for {} samples; it needs one for each, in their order", truth.string(), count,
                        column.size()));
  };
  Labelling found;
  if (lowercase(truth.extension().string()) == ".npy") {
    const ArrayRows rows = rows_of(read_npy(truth));
    require_one_each(rows.info.shape.empty() ? 0 : rows.info.shape[0]);
    for (std::size_t i = 0; i < column.size(); ++i) found.spelt.add(label_in(rows.row(i), truth));
    return found;
  }
  const std::vector<TextLine> lines = one_label_each(read_lines(truth), column.size(), labels);
  require_one_each(lines.size());
  for (const TextLine& line : lines) found.spelt.add(line.text);
  return found;
}

}  // namespace

std::optional<ImageSet> images_to_classify(const EvalOptions& options) {
  ImageSet set{image_folder(options)};
  if (set.folder.empty()) return std::nullopt;
  ImageFolder listing = list_images(set.folder);
  if (!options.truth) drop_aliases(listing, set.folder);
  set.take(std::move(listing));
  return set;
}

Labelling label_samples(const SampleColumn& column, const EvalOptions& options, const Labels& labels, LeftOut& left_out,
                        std::vector<Warning>& warnings) {
  if (!options.truth) return labels_from_samples(column, left_out);
  const Path truth = *options.truth;
  if (!column.from_files || lowercase(truth.extension().string()) == ".npy")
    return labels_in_order(column, truth, labels);
  std::vector<std::string> names(column.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = column.name(i);
  const LabelledImages set = label_by_file(names, truth, labels);
  Labelling found;
  for (std::int32_t i = 0; found.places.size() < set.images.size(); ++i) {
    if (names[i] == set.images[found.places.size()]) found.places.push_back(i);
  }
  for (const std::string& label : set.labels) found.spelt.add(label);
  add_unlabelled(left_out, column, set.unlabelled);
  left_out.add(column.listed ? Doubt::missing_images : Doubt::missing_samples,
               fmt::format("rows of the truth that name no {}, or lack a label", column.listed ? "image" : "sample"),
               set.missing);
  if (set.guessed_column) {
    warnings.push_back(
        {Doubt::guessed_column, fmt::format("the truth's labels were taken from column {}; if that is wrong, "
                                            "call the right one 'label' in a header row",
                                            *set.guessed_column)});
  }
  return found;
}

// Exporters write LABEL_0 and so on where they know no names.
ClassList classes_of_model(const ModelFacts& model, const SpeltLabels& spelt) {
  const std::vector<std::string> names = model.class_names();
  ClassList list{Labels(names), "the model's own list"};
  const auto named = [&](const std::string& label) { return !list.labels.classes_named(label).empty(); };
  const auto number = [](const std::string& label) { return parse_number(label).has_value(); };
  if (names.size() < 2) return {};
  const bool numbers = std::ranges::all_of(spelt.distinct, number);
  return (numbers ? names.front() != "LABEL_0" : std::ranges::any_of(spelt.distinct, named)) ? list : ClassList();
}

std::vector<int> places_among(const Labels& own, const Labels& listed) {
  std::vector<int> places;
  for (int i = 0; std::cmp_less(i, own.size()); ++i) {
    const std::vector<int> found = listed.classes_named(own.name(i));
    const bool same =
        std::ranges::count(found, i) > 0 || (std::cmp_less(i, listed.size()) && listed.name(i) == own.name(i));
    places.push_back(same ? i : found.empty() ? static_cast<int>(listed.size()) + i : found.front());
  }
  return places;
}

}  // namespace nndyno
