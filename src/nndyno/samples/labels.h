#pragma once

#include <map>

#include "nndyno/store/text_file.h"

namespace nndyno {

// The names of a model's classes, in order. A line may be "tench", "n01440764 tench, Tinca tinca" or "0: tench".
// Numbers count from 0 or from 1.
class Labels {
 public:
  Labels() = default;
  explicit Labels(const std::vector<std::string>& lines);

  std::size_t size() const { return names_.size(); }
  const std::string& name(std::size_t index) const { return names_.at(index); }
  bool numbered_from_one() const { return from_one_; }

  // Every class that has this name or WordNet id: ImageNet has two called "crane". Failing that, those that have it
  // as a synonym, in another letter case or with underscores for spaces.
  std::vector<int> classes_named(const std::string& name) const;

  // Whether a truth could mean a class by this: it is a whole number, a WordNet id or one of the names.
  bool could_be_label(const std::string& text) const;

 private:
  using Index = std::map<std::string, std::vector<int>>;

  bool from_one_ = false;
  std::vector<std::string> names_;
  Index exact_;
  Index loose_;
  Index synonyms_;
};

Labels read_labels(const Path& path);

// The lines of a file with one label for each of `count` images, without a title or header.
std::vector<TextLine> one_label_each(std::vector<TextLine> lines, std::size_t count, const Labels& labels);

// "label", "Class name", "category_id" and the like.
bool is_label_heading(std::string_view text);

bool is_wordnet_id(const std::string& word);

}  // namespace nndyno
