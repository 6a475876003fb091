#include "nndyno/tasks/detect/categories.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"

namespace nndyno {
namespace {

// COCO's 80 classes have the ids from 1 to 90, with gaps.
std::int32_t coco_id(std::int32_t index) {
  std::int32_t id = index + 1;
  for (const int unused : {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}) id += id >= unused ? 1 : 0;
  return id;
}

bool is_cocos(const BoxTruth::Entry& category) {
  static const std::vector<std::string> kNames = split(
      "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,parking meter,"
      "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,tie,suitcase,frisbee,"
      "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,"
      "wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,"
      "chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,"
      "toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush",
      ',');
  const auto found = std::ranges::find(kNames, category.name);
  return found != kNames.end() && coco_id(static_cast<std::int32_t>(found - kNames.begin())) == category.id;
}

// A list for DETR may end with the class that stands for none.
int object_classes(const Labels& labels) {
  const std::string last = lowercase(labels.name(labels.size() - 1));
  const bool none = last == "no object" || last == "no-object" || last == "no_object" || last == "n/a";
  return static_cast<int>(labels.size()) - (none ? 1 : 0);
}

}  // namespace

Categories::Categories(const DetectionSet& set, const EvalOptions& options, const std::vector<std::string>& own_names)
    : set_(&set), offset_(options.label_offset), expected_{set.class_count(), true, options.truth && !offset_} {
  const auto& categories = set.truth.categories;
  part_of_coco_ = !set.ids_are_classes && !categories.empty() && std::ssize(categories) < kCocoClasses &&
                  std::ranges::all_of(categories, is_cocos);
  const Labels labels = options.labels ? read_labels(*options.labels) : Labels(own_names);
  const auto is_named = [&](const BoxTruth::Entry& category) {
    return !category.name.empty() && !labels.classes_named(category.name).empty();
  };
  if (!options.labels && (offset_ || categories.empty() || !std::ranges::all_of(categories, is_named))) return;
  for (const auto& [id, name] : categories) {
    for (const int line : labels.classes_named(name)) ids_by_label_[line] = static_cast<std::int32_t>(id);
  }
  if (std::ranges::all_of(categories, &std::string::empty, &BoxTruth::Entry::name) && set.ids_are_classes) {
    throw bad_input(fmt::format("--labels finds categories by name, and {} has no names; list them in its classes.txt",
                                *options.truth));
  }
  if (ids_by_label_.empty()) {
    throw bad_input(fmt::format("{} names none of the categories of {}", *options.labels, *options.truth));
  }
  offset_ = offset_.value_or(0);
  expected_.count = object_classes(labels) - *offset_;
  expected_.or_cocos = false;
}

std::optional<int> Categories::offset_for(DetectorHead head) const {
  if (offset_ || set_->ids_are_classes) return offset_;
  if (head == DetectorHead::tflite) return 1;
  return head == DetectorHead::detr ? std::optional(0) : std::nullopt;
}

std::optional<std::int32_t> Categories::id_of(std::int32_t index, std::optional<int> offset, int class_count) const {
  if (offset) {
    index += *offset;
    if (ids_by_label_.empty()) return index;
    return ids_by_label_.contains(index) ? std::optional(ids_by_label_.at(index)) : std::nullopt;
  }
  const int known = set_->class_count();
  const bool in_order = class_count == 0 ? !part_of_coco_ && index >= 0 && index < known : class_count == known;
  if (set_->ids_are_classes) {
    if (in_order || (!set_->lists_all_classes && (class_count == 0 || class_count > known))) return index;
  } else {
    if (in_order) return set_->truth.categories[index].id;
    if (class_count == kCocoClasses || (class_count == 0 && part_of_coco_)) return coco_id(index);
    if (known == 0) return index;
  }
  throw bad_input(
      fmt::format("the model has {} and the truth {}{}; name the model's with --labels",
                  class_count == 0 ? fmt::format("a class {}", index) : fmt::format("{} classes", class_count), known,
                  class_count == 0 ? " classes" : ""));
}

bool Categories::in_doubt(std::int32_t highest) const {
  return part_of_coco_ && !offset_ && highest >= 0 && highest < set_->class_count() &&
         set_->truth.categories[highest].id != coco_id(highest);
}

std::string Categories::text_of(const std::map<std::int32_t, int>& counts) const {
  const auto& categories = set_->truth.categories;
  std::vector<std::string> parts;
  for (const auto& [id, count] : counts) {
    const auto known = std::ranges::find(categories, id, &BoxTruth::Entry::id);
    const bool named = known != categories.end() && !known->name.empty();
    parts.push_back(fmt::format("{} x{}", named ? known->name : fmt::format("category {}", id), count));
  }
  return parts.empty() ? "nothing" : join(parts);
}

}  // namespace nndyno
