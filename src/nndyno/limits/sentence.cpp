#include "nndyno/limits/sentence.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

// In the unit in which the flag takes it.
std::string amount_text(const Limit& limit, double value, int digits) {
  const auto number = [&](double shown) {
    return std::abs(shown) >= 1e3 ? fmt::format("{:.{}f}", shown, std::max(digits - 4, 0))
                                  : fmt::format("{:.{}g}", shown, digits);
  };
  if (limit.of_drop) return number(100 * value);
  if (limit.flag == "--max-drop") return number(100 * (value - 1)) + "%";
  switch (limit.figure->unit) {
    case Unit::nanoseconds:
      return limit.bound < 1e5 && value < 1e5 ? number(value / 1e3) + " µs" : number(value / 1e6) + " ms";
    case Unit::bytes:
      return number(value / 1e6) + " MB";
    case Unit::share:
      return number(100 * value) + "%";
    default:
      return number(value);
  }
}

// Enough to tell the figure from its bound.
int digits_for(const Limit& limit, double value) {
  constexpr int kMostDigits = 8;
  int digits = limit.figure->key == "cosine" ? 6 : 3;
  while (digits < kMostDigits && value != limit.bound &&
         amount_text(limit, value, digits) == amount_text(limit, limit.bound, digits))
    ++digits;
  return digits;
}

std::string figure_words(const Limit& limit, const Result& result) {
  const std::string& key = limit.figure->key;
  if (key == "peak_bytes") return "its peak memory";
  if (key == "relative_error") return "the relative error";
  if (key != "latency_ns") return key;
  const std::string time = result.generation              ? "its median time for each token"
                           : over_several_samples(result) ? "its mean latency over the samples"
                                                          : "its median latency";
  return time + (copy_time(result) > 0 ? ", with the copies," : "");
}

std::string finding(const Limit& limit, const Result& result, double value, int digits) {
  const auto size = [&](double amount) { return amount_text(limit, amount, digits); };
  if (limit.of_drop)
    return fmt::format("the {} in {} is {} points", limit.figure->better == Better::lower ? "rise" : "drop",
                       limit.figure->key, size(value));
  if (limit.flag == "--max-drop") return "the rise in perplexity is " + size(value);
  return fmt::format("{} is {}", figure_words(limit, result), size(value));
}

std::string outlook(const Limit& limit, const LimitCheck& check, const Result& result) {
  if (!limit.on_quality() || !result.evaluation) return "";
  const std::int64_t count = result.evaluation->images;
  const char* const noun = task_kind(result.evaluation->task).decodes ? "window" : "sample";
  const std::string these = fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  if (!check.interval)
    return (check.ruling == Ruling::cannot_tell ? ", but it has no interval to go by on " : ", on ") + these;
  if (!check.open) return "";
  if (!check.samples_to_settle) return fmt::format(", but too near it for any number of {}s to settle", noun);
  return fmt::format(", but {} do not settle that, and about {} would", these, *check.samples_to_settle);
}

}  // namespace

std::string sentence_for(const Limit& limit, const LimitCheck& check, const Result& result) {
  const int digits = digits_for(limit, *check.value);
  std::string text = finding(limit, result, *check.value, digits);
  if (check.interval && check.interval->low != check.interval->high) {
    text += fmt::format(" (95% interval {} to {})", amount_text(limit, check.interval->low, digits),
                        amount_text(limit, check.interval->high, digits));
  }
  const bool kept = limit.allows(*check.value);
  const char* const side = limit.at_most ? (kept ? "within" : "more than") : (kept ? "at least" : "below");
  return fmt::format("{}, {} the {} of {}{}", text, side, amount_text(limit, limit.bound, std::max(digits, 4)),
                     limit.flag, outlook(limit, check, result));
}

std::string sentence_for(const Figure& figure, const FigureChange& change) {
  const bool points = figure.unit == Unit::share;
  const char* unit = points ? " points" : "%";
  const double limit = 100 * *change.limit;
  if (!change.fails()) return fmt::format("{} is not shown to be worse by more than {:g}{}", figure.key, limit, unit);
  const bool doubled = !points && change.change >= 1;  // from there on, a factor is easier to read
  const auto amount = [&](double share) {
    return doubled ? fmt::format("a factor of {:.{}f}", 1 + share, share < 9 ? 2 : 0)
                   : fmt::format("{:.1f}{}", 100 * share, unit);
  };
  if (change.undecided) {
    return fmt::format(
        "{} is worse by {}, which is too far beyond the limit of {:g}% to pass, though the runs are too noisy to "
        "be sure; time it for longer, or on a quieter machine",
        figure.key, amount(change.change), limit);
  }
  return fmt::format("{} is worse by {}, and by at least {}; the limit is {:g}{}", figure.key,
                     amount(std::abs(change.change)), amount(*change.worse_by_at_least), limit, unit);
}

}  // namespace nndyno
