#include <fmt/format.h>

#include <algorithm>

#include "nndyno/report/overview/candidates.h"
#include "nndyno/report/views/accuracy.h"
#include "nndyno/report/views/ratio.h"

namespace nndyno {
namespace {

using Rivals = std::vector<const Contender*>;

const Comparison& race_of(const Contender* rival) { return *rival->speed->result->comparison; }

bool is_sound(const std::optional<Measurement>& part) {
  if (!part || part->result->status != Status::ok || part->document->partial) return false;
  const auto& evaluation = part->result->evaluation;
  return !evaluation || !evaluation->comparison || !evaluation->comparison->cannot_tell;
}

// Those that were timed against it, the fastest first.
Rivals rivals_of(const Contender& baseline, const std::vector<Contender>& contenders) {
  const auto& [document, result, number] = *baseline.speed;
  Rivals rivals;
  for (const Contender& each : contenders) {
    if (is_sound(each.speed) && each.speed->document == document && each.speed->result->comparison &&
        race_of(&each).baseline == result - document->results.data() && race_of(&each).ratio > 0)
      rivals.push_back(&each);
  }
  std::ranges::stable_sort(rivals, {}, [](const Contender* rival) { return race_of(rival).ratio; });
  return rivals;
}

bool scored_against(const Contender& baseline, const Contender& rival) {
  return is_sound(rival.accuracy) && rival.accuracy->document == baseline.accuracy->document &&
         rival.accuracy->result->evaluation->comparison;
}

std::optional<AccuracyVerdict> accuracy_found(const Contender* rival) {
  const Result& result = *rival->accuracy->result;
  return has_accuracy_verdict(result) && !lacks_truth(result) ? result.evaluation->comparison->verdict : std::nullopt;
}

// The end of the sentence about its speed, and the sentence that says what to do.
std::pair<std::string, std::string> accuracy_words(const Measurement& accuracy) {
  const Result& result = *accuracy.result;
  const std::string key = main_key(result);
  const std::string samples = inputs_text(accuracy);
  if (!has_accuracy_verdict(result) || lacks_truth(result)) {
    // A cosine does not see a change of scale.
    const bool with_error = key == "cosine" && metric(result, "relative_error");
    return {fmt::format("their {} is {}{}", key, metric_text(result, key),
                        with_error ? ", at a relative error of " + metric_text(result, "relative_error") : ""),
            fmt::format("Choose it if that is close enough: no labels of the {} were used, so its accuracy is unknown.",
                        samples)};
  }
  const AccuracyComparison& comparison = *result.evaluation->comparison;
  if (comparison.verdict != AccuracyVerdict::inconclusive) {
    return {fmt::format("its {} is {}", key, difference_text(result)),
            comparison.verdict == AccuracyVerdict::better
                ? fmt::format("Choose it: on these {} it is also the more accurate.", samples)
                : fmt::format("Choose it only if the speed is worth that loss, which {} show.", samples)};
  }
  const std::string found = fmt::format("no difference in {} is shown", key);
  if (!comparison.interval || comparison.interval->low >= 0)
    return {found, fmt::format("Choose it if {} are evidence enough; they set no bound on a loss.", samples)};
  return {found, fmt::format("Choose it if you can afford to lose up to {} of {}, which {} do not rule out.",
                             points_text(result, comparison.interval->low), key, samples)};
}

// Why a faster one is not the choice.
std::string doubt_about(const Contender& baseline, const Contender& rival) {
  if (scored_against(baseline, rival)) return accuracy_words(*rival.accuracy).first;
  return rival.accuracy && !is_sound(rival.accuracy) ? "it did not pass its eval"
                                                     : "no eval here compares their accuracy";
}

Page choice_lines(const Contender& baseline, const Contender& choice, const Rivals& rivals) {
  const auto [finding, advice] = accuracy_words(*choice.accuracy);
  const bool worse = accuracy_found(&choice) == AccuracyVerdict::worse;
  const bool better = accuracy_found(&choice) == AccuracyVerdict::better;
  const Comparison& race = race_of(&choice);
  Page page{Line{fmt::format("{} is {}, {} {}.", subject_of(*choice.speed->result),
                             speed_text(Ratio::of(race), subject_of(*baseline.speed->result)), worse ? "but" : "and",
                             finding),
                 worse    ? Tone::warning
                 : better ? Tone::good
                          : Tone::plain},
            Line{advice + " Its speed was measured on " + inputs_text(*choice.speed) + "."}};
  const auto next = std::ranges::find_if(rivals, [&](const Contender* rival) { return rival != &choice; });
  if (next == rivals.end() || race_of(*next).verdict != Verdict::faster) return page;
  const Comparison& other = race_of(*next);
  const std::string name = subject_of(*(*next)->speed->result);
  if (other.ratio < race.ratio) {
    page.emplace_back(Line{fmt::format("{} is {}, but {}.", name, speed_text(Ratio::of(other), "the baseline"),
                                       doubt_about(baseline, **next))});
  } else if (other.low <= race.high) {
    page.emplace_back(Line{"Its interval on speed overlaps that of " + name + "."});
  }
  return page;
}

Advice advice_against(const Contender& baseline, const std::vector<Contender>& contenders) {
  const Rivals rivals = rivals_of(baseline, contenders);
  Rivals scored = rivals;
  std::erase_if(scored, [&](const Contender* rival) { return !scored_against(baseline, *rival); });
  const auto faster = [](const Contender* rival) { return race_of(rival).verdict == Verdict::faster; };
  auto choice = std::ranges::find_if(
      scored, [&](const Contender* rival) { return faster(rival) && accuracy_found(rival) != AccuracyVerdict::worse; });
  if (choice == scored.end()) choice = std::ranges::find_if(scored, faster);
  const std::vector<const Document*> both{baseline.speed->document, baseline.accuracy->document};
  if (choice != scored.end()) return {choice_lines(baseline, **choice, rivals), both};
  const std::string name = subject_of(*baseline.speed->result);
  if (const auto unscored = std::ranges::find_if(rivals, faster); unscored != rivals.end()) {
    return {{Line{fmt::format("{} is {}, but {}.", subject_of(*(*unscored)->speed->result),
                              speed_text(Ratio::of(race_of(*unscored)), name), doubt_about(baseline, **unscored))},
             Line{"Keep the baseline until the faster one has passed an eval of both, each on its own target."}},
            {baseline.speed->document}};
  }
  const auto better = [](const Contender* rival) { return accuracy_found(rival) == AccuracyVerdict::better; };
  const auto is_void = [](const Contender* rival) { return race_of(rival).cannot_tell.has_value(); };
  if (scored.empty() || std::ranges::any_of(scored, better) || std::ranges::any_of(rivals, is_void)) return {};
  return {{Line{"Keep " + name + ": no other candidate is shown to be faster or more accurate."}}, both};
}

}  // namespace

Advice advice_on(const std::vector<Contender>& contenders) {
  Advice advice;
  const bool elsewhere = std::ranges::any_of(
      contenders, [&](const Contender& each) { return machine_text(each.any()) != machine_text(contenders[0].any()); });
  for (const Contender& baseline : contenders) {
    if (!is_sound(baseline.speed) || !is_sound(baseline.accuracy)) continue;
    const Result& timed = *baseline.speed->result;
    if (timed.generation || timed.change || timed.comparison || baseline.accuracy->result->evaluation->comparison)
      continue;
    auto [lines, sources] = advice_against(baseline, contenders);
    if (lines.empty()) continue;
    if (elsewhere) lines.insert(lines.begin() + 1, Line{"That was on " + machine_text(*baseline.speed) + "."});
    advice.lines = joined({advice.lines, lines});
    advice.sources.insert(advice.sources.end(), sources.begin(), sources.end());
  }
  return advice;
}

}  // namespace nndyno
