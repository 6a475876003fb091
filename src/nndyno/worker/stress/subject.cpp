#include "nndyno/worker/stress/subject.h"

namespace nndyno::worker {

Subject::Subject(std::unique_ptr<LoadedModel> model, const protocol::StressJob& workload) : model_(std::move(model)) {
  if (!workload.decoder) return;
  decoding_.emplace(*model_, *workload.decoder);
  tokens_.info = workload.declared.at(0);
}

void Subject::reset() {
  if (!decoding_) model_->reset();
}

void Subject::write_inputs(const adapter::TensorViews& inputs, std::span<const protocol::Carry> carry) {
  if (!decoding_) return model_->write_inputs(inputs, carry);
  const ByteView data = adapter::data_of(*inputs.data()[0]);
  tokens_.data.assign(data.begin(), data.end());
  check_data(tokens_.info, tokens_.data);
}

void Subject::run() {
  constexpr std::size_t kDecoded = 8;
  if (!decoding_) return model_->run();
  const std::vector<double> numbers = real_values(tokens_);
  const std::vector<std::int64_t> tokens(numbers.begin(), numbers.end());
  decoding_->rewind(0);
  logits_.clear();
  for (std::size_t at = 0, count = tokens.size() - std::min(kDecoded, tokens.size() / 2); at < tokens.size();) {
    logits_.push_back(decoding_->feed(Tokens(tokens).subspan(at, count), 1));
    at += std::exchange(count, 1);
    logits_.back().info.name = "logits at position " + std::to_string(at - 1);
  }
}

}  // namespace nndyno::worker
