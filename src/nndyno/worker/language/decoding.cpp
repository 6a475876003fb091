#include "nndyno/worker/language/decoding.h"

#include <algorithm>

namespace nndyno::worker {

using protocol::Feed;

Decoding::Decoding(LoadedModel& model, protocol::Decoder decoder, std::function<void()> between_runs,
                   const std::vector<adapter::Feedback>& staying)
    : decoder_(std::move(decoder)), between_runs_(std::move(between_runs)), plain_(&model) {
  if (!decoder_.cache_tensors.empty() || !staying.empty()) keep_cache(staying);
  for (const protocol::DecoderMethod& method : decoder_.prefills) prefills_.push_back(arranged(method, false));
  main_ = arranged(decoder_.main, true);
}

void Decoding::keep_cache(const std::vector<adapter::Feedback>& staying) {
  const auto& cache = decoder_.cache_tensors;
  const auto loop = [&] {
    std::vector<adapter::Feedback> feedback = staying;
    for (const protocol::CacheTensor& each : cache) {
      feedback.push_back({each.output, each.input, in_place_ && each.in_place});
      if (feedback.back().in_place) feedback.back().input.shape = *each.in_place;
    }
    looped_ = plain_->feed_back(feedback);
  };
  try {
    in_place_ = std::ranges::any_of(cache, [](const protocol::CacheTensor& each) { return each.in_place.has_value(); });
    loop();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported || !std::exchange(in_place_, false)) throw;
    loop();
  }
}

Decoding::Method Decoding::arranged(const protocol::DecoderMethod& method, bool gives_logits) {
  if (method.most_tokens < 1) throw bad_input("the decoder takes no tokens");
  for (const auto& [info, feed] : method.inputs) {
    if (feed == Feed::causal_mask && (info.shape.empty() || info.shape.back() == 0))
      throw bad_input("the mask '" + info.name + "' has no columns");
  }
  if (!method.name.empty()) model().choose_method(chosen_ = method.name);
  std::vector<TensorInfo> known(method.inputs.size());
  std::ranges::transform(method.inputs, known.begin(), &protocol::DecoderInput::info);
  Method ordered{{method.name, method.most_tokens, method.padded}};
  const std::vector<TensorInfo> wanted = model().inputs();
  for (const TensorInfo& input : wanted) {
    const auto at = counterpart(input, ordered.inputs.size(), wanted.size(), known);
    if (!at) throw Error(ErrorKind::unsupported, "there is nothing to feed to input '" + input.name + "'");
    ordered.inputs.push_back(method.inputs[*at]);
  }
  if (!gives_logits) return ordered;
  const std::vector<TensorInfo> outputs = model().outputs();
  const auto at = counterpart(decoder_.logits, 0, 1, outputs);
  if (!at) throw Error(ErrorKind::failed, "the runtime lists no output '" + decoder_.logits.name + "'");
  ordered.logits = *at;
  return ordered;
}

// The shortest that holds them, or else the longest. Its padding is written to the cache too, and so must fit there.
const Decoding::Method* Decoding::prefill_for(std::int64_t count) const {
  const Method* best = nullptr;
  for (const Method& method : prefills_) {
    if (count < 2 || position() + method.most_tokens > decoder_.capacity) break;
    if (method.padded && method.most_tokens > count && !decoder_.padding) break;
    best = &method;
    if (method.most_tokens >= count) break;
  }
  return best;
}

const Tensor& Decoding::feed(Tokens tokens, std::int64_t rows) {
  if (position() + std::ssize(tokens) > decoder_.capacity) throw Error(ErrorKind::failed, "the cache is full");
  logits_.data.clear();
  logits_.info.shape = {0, 0};
  if (!decoder_.cached) {
    tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
    if (rows > 1 && !decoder_.all_logits) {
      for (std::int64_t back = rows - 1; back >= 0; --back) run(main_, Tokens(tokens_).first(position() - back), 0, 1);
    } else if (rows > 0) {
      run(main_, tokens_, 0, rows);
    }
    return logits_;
  }
  while (!tokens.empty()) {
    const std::int64_t unread = std::max<std::int64_t>(std::ssize(tokens) - rows, 0);
    const Method* const prefill = prefill_for(unread);
    const Method& method = prefill != nullptr ? *prefill : main_;
    const std::int64_t most = prefill != nullptr ? unread : decoder_.all_logits ? std::ssize(tokens) : unread + 1;
    const bool alone = !decoder_.resumes && position() > 0;
    const Tokens some = tokens.first(alone ? 1 : std::min({most, method.most_tokens, std::ssize(tokens)}));
    run(method, some, position(), std::max<std::int64_t>(std::ssize(some) - unread, 0));
    tokens_.insert(tokens_.end(), some.begin(), some.end());
    tokens = tokens.subspan(some.size());
    if (!tokens.empty()) between_runs_();
  }
  return logits_;
}

void Decoding::run(const Method& method, Tokens tokens, std::int64_t start, std::int64_t rows) {
  if (method.name != chosen_) model().choose_method(chosen_ = method.name);
  const protocol::DecoderRun piece{tokens, method.padded ? method.most_tokens : std::ssize(tokens), start, rows,
                                   decoder_.padding.value_or(0)};
  std::vector<Tensor> inputs;
  inputs.reserve(method.inputs.size());
  for (const protocol::DecoderInput& input : method.inputs)
    inputs.push_back(given_.contains(input.feed) ? given_.at(input.feed) : tensor_for(input, piece));
  model().write_inputs(adapter::TensorViews(inputs));
  model().run();
  if (rows > 0) append_logits(std::ssize(tokens), rows);
}

// Only the rows that are wanted are copied: a prompt's logits can be larger than the model.
void Decoding::append_logits(std::int64_t fed, std::int64_t rows) {
  const std::int64_t padding = main_.padded ? main_.most_tokens - fed : 0;
  bool found = false;
  const auto append = [&](const NndynoTensor& sent) {
    TensorInfo info = adapter::info_of(sent);
    const std::int64_t width = info.shape.empty() ? 0 : info.shape.back();
    const auto row_bytes = width * static_cast<std::int64_t>(element_size(info.dtype));
    if (row_bytes <= 0) return;
    const std::int64_t end = static_cast<std::int64_t>(sent.data_size) / row_bytes - padding;
    if (end < rows || (logits_.info.shape[0] > 0 && logits_.info.shape[1] != width)) return;
    const ByteView wanted = adapter::data_of(sent).subspan((end - rows) * row_bytes, rows * row_bytes);
    logits_.data.insert(logits_.data.end(), wanted.begin(), wanted.end());
    logits_.info = {.dtype = info.dtype, .shape = {logits_.info.shape[0] + rows, width}};
    logits_.info.quantization = info.quantization ? info.quantization : decoder_.logits.quantization;
    found = true;
  };
  model().look_at_output(main_.logits, append, rows + padding);
  if (!found) {
    throw Error(ErrorKind::failed, "the model gave no logits for the token at position " +
                                       std::to_string((decoder_.cached ? position() : 0) + fed - rows));
  }
}

void Decoding::give(Feed feed, const Tensor& tensor) {
  const auto input = std::ranges::find(main_.inputs, feed, &protocol::DecoderInput::feed);
  if (input != main_.inputs.end()) given_[feed] = protocol::as_input(tensor, input->info);
}

void Decoding::rewind(std::int64_t position) {
  if (position >= this->position()) return;
  if (!can_cut()) model().reset();
  tokens_.resize(can_cut() ? position : 0);
}

}  // namespace nndyno::worker
