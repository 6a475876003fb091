#include "nndyno/worker/language/greedy.h"

#include <cmath>
#include <set>

namespace nndyno::worker {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

}  // namespace

void Greedy::read(const Tensor& logits) {
  scores_.resize(logits.info.shape.back());
  read_real_values(logits.info, logits.data, 0, scores_);
}

std::int64_t Greedy::largest(std::int64_t position) const {
  double best = kNever;
  std::size_t best_at = 0;
  bool numbers = true;
  for (std::size_t i = 0; i < scores_.size(); ++i) {
    if (scores_[i] <= best) [[likely]]
      continue;
    numbers &= !std::isnan(scores_[i]);
    best = scores_[i];
    best_at = i;
  }
  if (numbers && std::isfinite(best)) return static_cast<std::int64_t>(best_at);
  throw Error(ErrorKind::failed, "the logits at position " + std::to_string(position) + " hold NaN or infinity");
}

void Greedy::rule_out(Tokens tokens) {
  for (const std::size_t token : tokens) {
    if (token < scores_.size()) scores_[token] = kNever;
  }
}

std::int64_t Greedy::best(const Tensor& logits, std::int64_t position) {
  read(logits);
  return largest(position);
}

std::int64_t Greedy::best_among(const Tensor& logits, Tokens allowed) {
  read(logits);
  const std::vector<double> all = std::exchange(scores_, std::vector(scores_.size(), kNever));
  for (const std::size_t token : allowed) {
    if (token < all.size()) scores_[token] = all[token];
  }
  return largest(0);
}

std::int64_t Greedy::best_after(const Tensor& logits, Tokens tokens, const protocol::TokenRules& rules) {
  const std::int64_t length = std::ssize(tokens);
  if (rules.forced_last && length + 1 == rules.longest) return *rules.forced_last;
  read(logits);
  if (const double penalty = rules.repetition_penalty; penalty != 1) {
    for (const std::size_t token : std::set(tokens.begin(), tokens.end())) {
      if (token < scores_.size()) scores_[token] *= scores_[token] < 0 ? penalty : 1 / penalty;
    }
  }
  for (std::int64_t at = 0, lead = rules.no_repeat - 1; rules.no_repeat > 0 && at + lead < length; ++at) {
    if (std::ranges::equal(tokens.subspan(at, lead), tokens.last(lead))) rule_out(tokens.subspan(at + lead, 1));
  }
  if (length < rules.shortest) rule_out(rules.ends);
  if (length == std::ssize(rules.prefix)) rule_out(rules.suppressed_first);
  rule_out(rules.suppressed);
  return largest(length - 1);
}

}  // namespace nndyno::worker
