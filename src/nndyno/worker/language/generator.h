#pragma once

#include "nndyno/worker/language/greedy.h"

namespace nndyno::worker {

// Greedy decoding, a few tokens at a time, so that another worker can have its turn in between.
class Generator {
 public:
  explicit Generator(Decoding& decoding) : decoding_(decoding) {}

  void begin(const protocol::BeginGeneration& request);
  protocol::RoundTimes time(std::int64_t count);
  const std::vector<std::int64_t>& tokens() const { return tokens_; }

 private:
  Decoding& decoding_;
  Greedy greedy_;
  std::vector<std::int64_t> prompt_;
  std::vector<std::int64_t> forced_;
  std::vector<std::int64_t> tokens_;
};

}  // namespace nndyno::worker
