// From a detector's classes to the truth's categories.
#pragma once

#include "nndyno/samples/labels.h"
#include "nndyno/tasks/detect/heads.h"
#include "nndyno/tasks/detect/truth.h"

namespace nndyno {

class Categories {
 public:
  // The set must outlive it. A model's own names serve as --labels do, if they name every category.
  Categories(const DetectionSet& set, const EvalOptions& options, const std::vector<std::string>& own_names = {});

  const ExpectedClasses& expected() const { return expected_; }

  // What is added to a class. With none, the number of classes tells which category each is.
  std::optional<int> offset_for(DetectorHead head) const;

  // `class_count` is 0 where the outputs do not tell. Throws if the model's classes cannot be the truth's.
  std::optional<std::int32_t> id_of(std::int32_t index, std::optional<int> offset, int class_count) const;

  // For a model that does not tell its number of classes, and gave none above `highest`: whether they may as well be
  // the truth's own as COCO's, of which the truth has a part, and would then mean other things.
  bool in_doubt(std::int32_t highest) const;

  // "dog x2, person x1"
  std::string text_of(const std::map<std::int32_t, int>& counts) const;

 private:
  const DetectionSet* set_;
  std::optional<int> offset_;
  std::map<int, std::int32_t> ids_by_label_;
  ExpectedClasses expected_;
  bool part_of_coco_ = false;
};

}  // namespace nndyno
