#include "nndyno/measure/suite/dataset.h"

#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/samples/image/preprocess.h"
#include "nndyno/samples/labels.h"

namespace nndyno::suites {
namespace {

std::vector<Path> numbered_images(const Path& folder) {
  if (!std::filesystem::is_directory(folder)) throw bad_input("inputPath: " + folder.string() + " is not a folder");
  std::map<std::int64_t, Path> by_number;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string stem = entry.path().stem();
    if (!looks_like_image(entry.path()) || stem.starts_with('.')) continue;
    const auto number = parse_integer(stem.substr(stem.find_last_not_of("0123456789") + 1));
    if (!number)
      throw bad_input(
          fmt::format("inputPath: {} is not named PREFIX-NUMBER, so its place is unknown", entry.path().string()));
    if (const auto [other, fresh] = by_number.emplace(*number, entry.path()); !fresh) {
      throw bad_input(
          fmt::format("inputPath: {} and {} have the same number", other->second.string(), entry.path().string()));
    }
  }
  if (by_number.empty()) throw bad_input("inputPath: " + folder.string() + " holds no images");
  return mapped(by_number, [](const auto& entry) { return entry.second; });
}

}  // namespace

std::vector<Example> read_examples(const Dataset& dataset) {
  const std::vector<Path> images = numbered_images(dataset.folder);
  const Labels labels = read_labels(dataset.labels_file);
  const std::vector<TextLine> truth = one_label_each(read_lines(dataset.truth_file), images.size(), labels);
  if (truth.size() != images.size()) {
    throw bad_input(fmt::format("groundTruth: {} has {} names for {} images", dataset.truth_file.string(), truth.size(),
                                images.size()));
  }
  std::vector<Example> examples;
  for (const auto& [number, name] : truth) {
    if (examples.emplace_back(images[examples.size()], labels.classes_named(name), labels.size()).classes.empty()) {
      throw bad_input(fmt::format("groundTruth: {}, line {}: '{}' is not in {}", dataset.truth_file.string(), number,
                                  name, dataset.labels_file.string()));
    }
  }
  return examples;
}

ModelSamples example_samples(const Dataset& dataset, const std::vector<Example>& examples,
                             std::vector<TensorInfo> inputs) {
  require(inputs.size() == 1, fmt::format("a dataset feeds one input, and the model has {}", inputs.size()));
  image_layout(inputs.front());  // refuses a batch
  if (dataset.quantization && is_integer(inputs.front().dtype)) inputs.front().quantization = dataset.quantization;
  ListedImages images{dataset.folder};
  for (const Example& example : examples) images.names.push_back(example.image.filename());
  return {inputs,
          {.files = {{"", dataset.folder, true}}, .image = {"inception"}},
          {},
          false,
          {.listed = std::move(images)}};
}

}  // namespace nndyno::suites
