#pragma once

#include <map>

#include "nndyno/core/file.h"

namespace nndyno {

struct TextLine {
  std::size_t number = 0;  // from 1
  std::string text;
};

// The trimmed lines of a UTF-8 file that are not blank.
std::vector<TextLine> read_lines(const Path& path);

// The names of a model's classes, in order. A line may be "tench", "n01440764 tench, Tinca tinca" or "0: tench".
class Labels {
 public:
  Labels() = default;
  explicit Labels(const std::vector<std::string>& lines);

  std::size_t size() const { return names_.size(); }
  const std::string& name(std::size_t index) const { return names_.at(index); }

  // Every class that has this name or WordNet id: ImageNet has two called "crane". Failing that, those that have it
  // as a synonym, in another letter case or with underscores for spaces.
  std::vector<int> classes_named(const std::string& name) const;

 private:
  using Index = std::map<std::string, std::vector<int>>;

  std::vector<std::string> names_;
  Index exact_;
  Index loose_;
  Index synonyms_;
};

Labels read_labels(const Path& path);

bool is_wordnet_id(const std::string& word);

}  // namespace nndyno
