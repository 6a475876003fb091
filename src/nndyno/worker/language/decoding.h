#pragma once

#include "nndyno/worker/loaded.h"

namespace nndyno::worker {

using Tokens = std::span<const std::int64_t>;

// A compiled language model, and the tokens in its cache. It must not outlive the model.
class Decoding {
 public:
  // A prompt may take many runs, and `between_runs` is called between them.
  // `staying` are the tensors besides its cache that stay with the runtime.
  Decoding(
      LoadedModel& model, protocol::Decoder decoder, std::function<void()> between_runs = [] {},
      const std::vector<adapter::Feedback>& staying = {});

  // The handle that runs.
  LoadedModel& model() { return looped_ ? *looped_ : *plain_; }
  // Each later run gets it, if it has such an input.
  void give(protocol::Feed feed, const Tensor& tensor);
  // These are in the cache, which another decoder has handed over.
  void assume(Tokens tokens) { tokens_.assign(tokens.begin(), tokens.end()); }

  // Whether the tensors that may be in place are. The others are fed back.
  bool in_place() const { return in_place_; }
  bool can_cut() const { return !decoder_.cached || (!decoder_.overwrites && (decoder_.rewinds || in_place_)); }
  bool resumes() const { return decoder_.resumes; }
  std::int64_t position() const { return std::ssize(tokens_); }

  // Runs on these further tokens. Returns a row of logits for each of the last `rows`, valid until the next call.
  const Tensor& feed(Tokens tokens, std::int64_t rows);

  // Drops the tokens from `position` on, or all of them if the cache cannot be cut.
  void rewind(std::int64_t position);

 private:
  // With its inputs in the runtime's order.
  struct Method : protocol::DecoderMethod {
    std::size_t logits = 0;
  };

  void keep_cache(const std::vector<adapter::Feedback>& staying);
  Method arranged(const protocol::DecoderMethod& method, bool gives_logits);
  const Method* prefill_for(std::int64_t count) const;
  void run(const Method& method, Tokens tokens, std::int64_t start, std::int64_t rows);
  void append_logits(std::int64_t fed, std::int64_t rows);

  protocol::Decoder decoder_;
  std::function<void()> between_runs_;
  LoadedModel* plain_;
  std::unique_ptr<LoadedModel> looped_;
  bool in_place_ = false;
  Method main_;
  std::vector<Method> prefills_;
  std::string chosen_;
  std::vector<std::int64_t> tokens_;
  std::map<protocol::Feed, Tensor> given_;
  Tensor logits_;
};

}  // namespace nndyno::worker
