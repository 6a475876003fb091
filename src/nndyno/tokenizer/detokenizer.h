#pragma once

#include <map>
#include <set>

#include "nndyno/os/file.h"

namespace nndyno {

// From ids back to text, as it goes on after a prompt: a first space is kept.
class Detokenizer {
 public:
  // Reads a tokenizer.json that read_tokenizer() has taken.
  explicit Detokenizer(const Path& file);

  // It need not be whole UTF-8. An id that the file lacks is written as <ID>.
  std::string text_of(std::span<const std::int64_t> ids) const;
  // As a text by itself: valid UTF-8, without the special tokens, or spaces around it.
  std::string whole_text_of(std::span<const std::int64_t> ids) const;
  std::int64_t size() const { return pieces_.empty() ? 0 : pieces_.rbegin()->first + 1; }

 private:
  std::map<std::int64_t, std::string> pieces_;
  std::set<std::int64_t> special_;
};

}  // namespace nndyno
