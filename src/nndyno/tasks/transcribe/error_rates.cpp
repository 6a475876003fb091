#include "nndyno/tasks/transcribe/error_rates.h"

#include "nndyno/core/wording.h"
#include "nndyno/metrics/edits.h"
#include "nndyno/stats/proportion.h"
#include "nndyno/store/utf8.h"

namespace nndyno {
namespace {

std::vector<std::uint32_t> letters_of(std::string_view text) {
  std::vector<std::uint32_t> letters;
  for (std::size_t at = 0; at < text.size();) letters.push_back(next_char(text, at));
  return letters;
}

// Two lines in which the words stand above each other, with stars for one that is lacking.
void add_alignment(WorstSample& sample, const Words& truth, const Words& answer) {
  constexpr std::size_t kMostWords = 30;
  Words theirs;
  Words ours;
  for (const auto& [said, written] : aligned_words(truth, answer, kMostWords)) {
    const std::size_t width = std::max(letters_of(said).size(), letters_of(written).size());
    const auto padded = [&](const std::string& word) {
      return word + std::string(width - letters_of(word).size(), word.empty() ? '*' : ' ');
    };
    theirs.push_back(padded(said));
    ours.push_back(padded(written));
  }
  std::tie(sample.truth, sample.answer) = std::pair(join(theirs, " "), join(ours, " "));
}

// Where few samples have an error, their spread says too little. Words that were independent would leave this much
// open.
Bounds covering(Bounds ours, const std::optional<Bounds>& by_words) {
  return {std::min(ours.low, by_words.value_or(ours).low), std::max(ours.high, by_words.value_or(ours).high)};
}

}  // namespace

void ErrorRates::Rate::add(Counts sample) {
  all.errors += sample.errors;
  all.length += sample.length;
  mean.add(static_cast<double>(sample.errors), static_cast<double>(sample.length));
}

void ErrorRates::Rate::record(Result& result, const std::string& key, const std::string& unit) const {
  const auto [rate, interval] = mean.estimate();
  result.metrics->insert({{key, rate}, {unit + "_errors", all.errors}, {unit + "s", all.length}});
  if (!interval) return;
  Bounds& bounds = result.evaluation->intervals[key] =
      covering(*interval, all.errors <= all.length ? proportion(all.errors, all.length).interval : std::nullopt);
  bounds.low = std::max(bounds.low, 0.0);
}

std::int64_t ErrorRates::add(const std::string& sample, const Words& truth, const Words& answer) {
  constexpr std::size_t kWorstKept = 20;
  last_ = {count_edits(truth, answer), std::ssize(truth)};
  words_.add(last_);
  const std::vector<std::uint32_t> said = letters_of(join(truth, " "));
  letters_.add({count_edits(said, letters_of(join(answer, " "))), std::ssize(said)});
  Counts& group = groups_[samples_++ % groups_.size()];
  group = {group.errors + last_.errors, group.length + last_.length};
  if (last_.errors > (worst_.size() < kWorstKept ? 0 : worst_.rbegin()->first)) {
    add_alignment(worst_.emplace(last_.errors, WorstSample{sample, static_cast<double>(last_.errors)})->second, truth,
                  answer);
    if (worst_.size() > kWorstKept) worst_.erase(std::prev(worst_.end()));
  }
  return last_.errors;
}

void ErrorRates::pair_with(std::int64_t theirs) {
  ++paired_;
  paired_words_ += last_.length;
  difference_.add(static_cast<double>(last_.errors - theirs), static_cast<double>(last_.length));
  if (last_.errors != theirs) differences_.push_back(last_.errors - theirs);
}

std::optional<double> ErrorRates::word_rate() const {
  return words_.all.length > 0 ? std::optional(words_.mean.estimate().value) : std::nullopt;
}

AccuracyComparison ErrorRates::comparison() const {
  constexpr double kLevel = 0.05;
  const auto [difference, interval] = difference_.estimate();
  const double p_value = sign_flip_p_value(differences_);
  AccuracyComparison compared{
      .images = paired_, .difference = difference, .p_value = p_value, .verdict = AccuracyVerdict::inconclusive};
  if (p_value < kLevel) compared.verdict = difference < 0 ? AccuracyVerdict::better : AccuracyVerdict::worse;
  PairedOutcomes words{.trials = paired_words_};
  for (const std::int64_t more : differences_) (more > 0 ? words.gained : words.lost) += std::abs(more);
  if (interval)
    compared.interval = covering(
        *interval, words.gained + words.lost <= words.trials ? paired_difference(words).interval : std::nullopt);
  return compared;
}

void ErrorRates::describe(Result& result) const {
  require(words_.all.length > 0,
          "the truth, or the first model's text in its place, has no word, so there is no error rate");
  words_.record(result, "wer", "word");
  letters_.record(result, "cer", "letter");
  EvalRecord& evaluation = *result.evaluation;
  evaluation.jackknife.emplace();
  for (const Counts& group : std::span(groups_).first(std::min<std::size_t>(groups_.size(), samples_))) {
    const std::int64_t others = std::max<std::int64_t>(words_.all.length - group.length, 1);
    evaluation.jackknife->push_back(1 - static_cast<double>(words_.all.errors - group.errors) /
                                            static_cast<double>(others));
  }
  if (paired_words_ > 0) evaluation.comparison = comparison();
  if (worst_.empty()) return;
  evaluation.worst = {"wrong words"};
  for (const auto& [errors, sample] : worst_) evaluation.worst->samples.push_back(sample);
}

}  // namespace nndyno
