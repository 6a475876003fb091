#pragma once

#include "nndyno/result/document.h"
#include "nndyno/samples/labels.h"
#include "nndyno/tasks/options.h"

namespace nndyno {

// Each sample's label, as the truth spells it.
struct SpeltLabels {
  std::vector<std::string> distinct;  // in the order of their first samples
  std::vector<std::uint32_t> places;  // of each sample's, in `distinct`

  void add(const std::string& label);

 private:
  std::map<std::string, std::uint32_t> known_;
};

// The model's classes, if they are known.
struct ClassList {
  Labels labels;
  std::string source;
};

// The classes of each sample, and how their numbers relate to a model's.
class ClassTruth {
 public:
  // `spelt` has each sample's label, or is empty. `source` names where from. Folders stand for classes in their sorted
  // order, unless `labels` lists the model's.
  ClassTruth(const SpeltLabels& spelt, const std::string& source, bool from_folders, ClassList labels,
             std::optional<int> offset);

  bool empty() const { return classes_.empty(); }

  bool by_name() const { return by_name_; }

  // Several, where they share the name that the truth gave.
  const std::vector<int>& of(std::size_t sample) const { return classes_[places_[sample]]; }

  // What is added to the truth's number to give that of a model with this many classes. Throws if they do not fit.
  int offset(int class_count) const;

  // How well a model with this many classes suits the truth.
  enum class Fit { none, roomy, exact };
  Fit fit(int class_count) const;

  // What the user should know of how the classes were matched.
  std::optional<Warning> doubt(int class_count) const;

  std::string name(int number, int class_count) const;

 private:
  bool resolve_names(const std::vector<std::string>& spelt);
  bool resolve_numbers(const std::vector<std::string>& spelt);
  void set_range();
  int usual_offset(int class_count) const;
  bool from_one(int class_count) const;
  bool within(int class_count, int offset) const { return lowest_ + offset >= 0 && highest_ + offset < class_count; }
  bool lists_others(int class_count) const;
  std::string unnumbered_text(int class_count) const;

  Labels labels_;
  std::string labels_source_;
  std::optional<int> given_offset_;
  std::vector<std::vector<int>> classes_;  // of each distinct label
  std::vector<std::uint32_t> places_;
  bool by_name_ = false;
  bool sorted_ = false;  // `labels_` is only the truth's own names, sorted
  int lowest_ = 0;
  int highest_ = 0;
};

}  // namespace nndyno
