// Cuts the ids of one text or a pair to a length, and puts the special tokens round them.
#pragma once

#include "nndyno/tokenizer/subwords.h"
#include "nndyno/tokenizer/tokenizer.h"

namespace nndyno::tokenizing {

class PostProcessor {
 public:
  // BERT's.
  PostProcessor(std::int32_t first, std::int32_t separator);
  // From the whole of a tokenizer.json.
  explicit PostProcessor(Settings file);

  // In place of the file's own special tokens.
  void surround(std::optional<std::int32_t> first, std::optional<std::int32_t> last);
  void cut_start(bool start) { cut_start_ = start; }

  Encoding join(std::vector<Ids> texts, std::optional<std::size_t> most) const;

 private:
  // One of the texts, or else a special token.
  struct Slot {
    std::optional<std::size_t> text;
    std::int64_t id = 0;
    std::int64_t type_id = 0;
  };
  using Layout = std::vector<Slot>;

  static Layout read_layout(Settings step, std::string_view key);
  void use_bert(std::int32_t first, std::int32_t separator);
  void use(Settings step);
  void cut(std::vector<Ids>& texts, std::size_t room) const;

  Layout single_{{0}};
  Layout pair_{{0}, {1, 0, 1}};
  std::optional<std::size_t> only_cut_;  // of a pair; otherwise the longer is cut first
  bool cut_start_ = false;
};

}  // namespace nndyno::tokenizing
