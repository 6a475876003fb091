#include "nndyno/measure/eval/class_truth.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/text.h"

namespace nndyno {
namespace {

constexpr int kImageNet = 1000;

// TensorFlow's ImageNet models put a background class before the thousand.
int background(std::int64_t class_count) { return class_count == kImageNet + 1 ? 1 : 0; }

}  // namespace

ClassTruth::ClassTruth(const std::vector<std::string>& spelt, const EvalOptions& options)
    : given_offset_(options.label_offset) {
  if (options.labels) {
    labels_ = read_labels(*options.labels);
    labels_source_ = *options.labels;
  }
  if (spelt.empty() || resolve_names(spelt) || resolve_numbers(spelt)) return;

  // By convention, folders and WordNet ids are numbered in sorted order.
  const std::string source = options.truth.value_or(options.images);
  const std::set<std::string> distinct(spelt.begin(), spelt.end());
  const bool ids = std::ranges::all_of(distinct, is_wordnet_id);
  if (options.labels ? ids && distinct.size() == kImageNet && labels_.classes_named(spelt[0]).empty()
                     : ids || !options.truth) {
    labels_ = Labels({distinct.begin(), distinct.end()});
    labels_source_ = source;
    if (resolve_names(spelt)) return;
  }
  const auto unknown = [&](const std::string& label) { return labels_.classes_named(label).empty(); };
  const auto word =
      std::ranges::find_if(spelt, [&](const auto& each) { return unknown(each) && !parse_integer(each); });
  const std::string& label = word != spelt.end() ? *word : *std::ranges::find_if(spelt, unknown);
  if (options.labels) throw bad_input(fmt::format("{}: '{}' is not a class in {}", source, label, *options.labels));
  throw bad_input(
      fmt::format("{}: '{}' is not a class's number; list the classes' names with --labels", source, label));
}

bool ClassTruth::resolve_names(const std::vector<std::string>& spelt) {
  classes_.clear();
  for (const std::string& label : spelt) {
    if (classes_.emplace_back(labels_.classes_named(label)).empty()) return false;
  }
  return by_name_ = true;
}

bool ClassTruth::resolve_numbers(const std::vector<std::string>& spelt) {
  classes_.clear();
  for (const std::string& label : spelt) {
    const auto number = parse_number(label);
    if (!number || *number < 0 || *number > 1e9 || *number != static_cast<int>(*number)) return false;
    classes_.push_back({static_cast<int>(*number)});
  }
  lowest_ = std::ranges::min(classes_).front();
  highest_ = std::ranges::max(classes_).front();
  return true;
}

int ClassTruth::offset(int class_count) const {
  if (given_offset_) return *given_offset_;
  const auto listed = static_cast<int>(labels_.size());
  if (listed > 0 && listed - background(listed) != class_count - background(class_count)) {
    throw bad_input(fmt::format(
        "the model has {} classes, but {} has {}; list the model's own with --labels, or give --label-offset",
        class_count, labels_source_, listed));
  }
  if (by_name_) return class_count - listed;
  const bool from_one = highest_ == kImageNet && class_count - background(class_count) == kImageNet;
  const int offset = background(class_count) - (from_one ? 1 : 0);
  if (lowest_ + offset < 0 || highest_ + offset >= class_count) {
    throw bad_input(fmt::format("the model has {} classes, but the truth's go from {} to {}; see --label-offset",
                                class_count, lowest_, highest_));
  }
  return offset;
}

std::string ClassTruth::name(int number, int class_count) const {
  const auto listed = static_cast<int>(labels_.size());
  const int line = by_name_ ? number : number + offset(class_count) - background(class_count) + background(listed);
  return line >= 0 && line < listed ? labels_.name(line) : fmt::format("class {}", number);
}

}  // namespace nndyno
