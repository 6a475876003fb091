#include "nndyno/tasks/classify/class_truth.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

constexpr int kImageNet = 1000;

// TensorFlow's ImageNet models put a background class before the thousand.
int background(std::int64_t class_count) { return class_count == kImageNet + 1 ? 1 : 0; }

}  // namespace

void SpeltLabels::add(const std::string& label) {
  const auto [entry, fresh] = known_.try_emplace(label, distinct.size());
  if (fresh) distinct.push_back(label);
  places.push_back(entry->second);
}

ClassTruth::ClassTruth(const SpeltLabels& all, const std::string& source, bool from_folders, ClassList labels,
                       std::optional<int> offset)
    : labels_(std::move(labels.labels)), labels_source_(labels.source), given_offset_(offset), places_(all.places) {
  const std::vector<std::string>& spelt = all.distinct;
  const bool listed = labels_.size() > 0;
  if (spelt.empty() || resolve_names(spelt) || resolve_numbers(spelt)) return;

  // By convention, folders and WordNet ids are numbered in sorted order.
  const std::set<std::string> distinct(spelt.begin(), spelt.end());
  const bool ids = std::ranges::all_of(distinct, is_wordnet_id);
  if (listed ? ids && distinct.size() == kImageNet && labels_.classes_named(spelt[0]).empty() : ids || from_folders) {
    labels_ = Labels({distinct.begin(), distinct.end()});
    labels_source_ = source;
    sorted_ = true;
    if (resolve_names(spelt)) return;
  }
  const auto unknown = [&](const std::string& label) { return labels_.classes_named(label).empty(); };
  const auto word =
      std::ranges::find_if(spelt, [&](const auto& each) { return unknown(each) && !parse_integer(each); });
  const std::string& label = word != spelt.end() ? *word : *std::ranges::find_if(spelt, unknown);
  if (listed) {
    throw bad_input(fmt::format("{}: '{:.80}' is not a class in {}{}", source, label, labels.source,
                                ids ? "; give a list with WordNet ids, in lines like 'n01440764 tench'" : ""));
  }
  throw bad_input(
      fmt::format("{}: '{:.80}' is not a class's number; list the classes' names with --labels", source, label));
}

bool ClassTruth::resolve_names(const std::vector<std::string>& spelt) {
  classes_.clear();
  for (const std::string& label : spelt) {
    if (classes_.emplace_back(labels_.classes_named(label)).empty()) return false;
  }
  set_range();
  return by_name_ = true;
}

bool ClassTruth::resolve_numbers(const std::vector<std::string>& spelt) {
  classes_.clear();
  for (const std::string& label : spelt) {
    const auto number = parse_number(label);
    if (!number || *number < 0 || *number > 1e9 || *number != static_cast<int>(*number)) return false;
    classes_.push_back({static_cast<int>(*number)});
  }
  set_range();
  return true;
}

void ClassTruth::set_range() {
  lowest_ = std::ranges::min(classes_).front();
  highest_ = std::ranges::max(classes_).front();
}

bool ClassTruth::from_one(int class_count) const {
  if (by_name_ || lowest_ == 0) return false;
  const int real = class_count - background(class_count);
  return labels_.numbered_from_one() || (highest_ == real && (lowest_ == 1 || real == kImageNet));
}

int ClassTruth::usual_offset(int class_count) const {
  if (by_name_) return class_count - static_cast<int>(labels_.size());
  return background(class_count) - (from_one(class_count) ? 1 : 0);
}

bool ClassTruth::lists_others(int class_count) const {
  const auto listed = static_cast<int>(labels_.size());
  return listed > 0 && listed - background(listed) != class_count - background(class_count);
}

std::string ClassTruth::unnumbered_text(int class_count) const {
  return fmt::format(
      "the model has {} classes, but {} has {}, so their sorted order does not tell which is which; give --labels, "
      "with all the model's classes in order, one a line, spelt like '{:.80}'",
      class_count, labels_source_, labels_.size(), labels_.name(0));
}

int ClassTruth::offset(int class_count) const {
  if (sorted_ && lists_others(class_count) && fit(class_count) != Fit::exact)
    throw bad_input(unnumbered_text(class_count));
  if (given_offset_) return *given_offset_;
  if (lists_others(class_count)) {
    const int extra = class_count - static_cast<int>(labels_.size());
    throw bad_input(fmt::format(
        "the model has {} classes, but {} has {}; list the model's own with --labels{}", class_count, labels_source_,
        labels_.size(),
        std::abs(extra) == 1 && by_name_
            ? fmt::format(", or give --label-offset {} if the extra one is a background class that comes first", extra)
            : ""));
  }
  const int offset = usual_offset(class_count);
  if (!within(class_count, offset)) {
    throw bad_input(
        fmt::format("the model has {} classes, but the truth's go from {} to {}; {}", class_count, lowest_, highest_,
                    within(class_count, -1) ? "if they count from 1, give --label-offset -1"
                                            : "number them as the model does, or name them and give --labels"));
  }
  return offset;
}

ClassTruth::Fit ClassTruth::fit(int class_count) const {
  if (!given_offset_ && lists_others(class_count)) return Fit::none;
  const int offset = given_offset_.value_or(usual_offset(class_count));
  if (!within(class_count, offset)) return Fit::none;
  const int last = by_name_ ? static_cast<int>(labels_.size()) - 1 : highest_;
  return last + offset == class_count - 1 ? Fit::exact : Fit::roomy;
}

std::optional<Warning> ClassTruth::doubt(int class_count) const {
  if (!within(class_count, offset(class_count))) {
    return Warning{Doubt::unknown_classes,
                   fmt::format("with --label-offset {} the truth's classes go from {} to {}, but the model's from 0 to "
                               "{}; samples of the others count as wrong",
                               offset(class_count), lowest_ + offset(class_count), highest_ + offset(class_count),
                               class_count - 1)};
  }
  if (given_offset_ || !from_one(class_count)) return std::nullopt;
  return Warning{Doubt::labels_from_one,
                 "the truth's classes were taken to count from 1; --label-offset overrides that"};
}

std::string ClassTruth::name(int number, int class_count) const {
  const auto listed = static_cast<int>(labels_.size());
  const int line = by_name_ ? number : number + offset(class_count) - background(class_count) + background(listed);
  return line >= 0 && line < listed ? labels_.name(line) : fmt::format("class {}", number);
}

}  // namespace nndyno
