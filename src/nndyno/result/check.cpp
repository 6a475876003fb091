#include "nndyno/result/check.h"

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/result/asked.h"

namespace nndyno {
namespace {

void check_diff(const LayerDiff& diff) {
  for (const std::int64_t place : diff.ranking)
    require(place >= 0 && place < std::ssize(diff.layers), "diff: ranking names a layer that is not there");
  for (const LayerEffect& effect : diff.effects.value_or(Effects()).layers) {
    require(!effect.layer || (*effect.layer >= 0 && *effect.layer < std::ssize(diff.layers)),
            "diff: an effect names a layer that is not there");
  }
  for (const LayerRecord& layer : diff.layers) {
    if (!layer.picture || layer.picture->heat.empty()) continue;
    const auto& [histogram, rows, heat] = *layer.picture;
    require(rows > 0 && std::ssize(heat) % rows == 0, "diff: a picture's rows do not divide its heat");
  }
}

void check_times(const Result& result) {
  if (const auto& latency = result.latency) {
    require(latency->median_ns >= 0, "latency: median_ns is not a time");
    require(latency->histogram.counts.size() == latency->histogram.values_ns.size(),
            "latency: the histogram's two lists differ in length");
  }
  if (!result.processes) return;
  for (const ProcessRecord& process : *result.processes) {
    require(process.load_ns >= Duration::zero() && process.compile_ns >= Duration::zero(),
            "processes: a time is negative");
    for (const RoundRecord& round : process.rounds) {
      require(round.median_ns >= 0, "processes: a round's median_ns is not a time");
      require(round.held_ns.value_or(1) > 0 && round.yardstick_ns.value_or(1) > 0,
              "processes: a round's held_ns or yardstick_ns is not a time");
    }
  }
}

void check_result(const Document& document, const Result& result, std::string_view needed) {
  require(!result.name.empty(), "it has no name");
  for_each_field(result, [&](std::string_view key, const auto& member) {
    if constexpr (requires { member.has_value(); }) {
      if (!member && key == needed) throw bad_input("it has no key `" + std::string(key) + "`");
    }
  });
  require(result.in_force || result.support != Support::partial, "it has no key `in_force`");
  if (const auto& comparison = result.comparison) {
    require(comparison->baseline >= 0 && comparison->baseline < std::ssize(document.results),
            "comparison: its baseline is not there");
  }
  if (result.evaluation && result.evaluation->comparison) {
    const std::int64_t baseline = result.evaluation->comparison->baseline.value_or(0);
    require(baseline >= 0 && baseline < std::ssize(document.results), "evaluation: its baseline is not there");
  }
  require(!result.point || result.name.starts_with(result.point->model), "point: its model does not begin the name");
  require(!result.explanation || result.comparison, "explanation: it has no comparison");
  check_times(result);
  if (result.diff) check_diff(*result.diff);
}

void check_search(const Document& document) {
  require(document.search.has_value(), "it has no key `search`");
  for (const std::int64_t place : {document.search->reference, document.search->baseline.value_or(0),
                                   document.choice ? document.choice->result : 0})
    require(place >= 0 && place < std::ssize(document.results), "its search names a result that is not there");
}

}  // namespace

void check_document(const Document& document) {
  require(!document.command.empty(), "it names no command");
  const Asked asked = asked_of(document);
  if (asked.searches) check_search(document);
  for (std::size_t i = 0; i < document.results.size(); ++i) {
    try {
      check_result(document, document.results[i], asked.each_has);
    } catch (const Error& error) {
      throw bad_input("results: " + std::to_string(i) + ": " + error.what());
    }
  }
}

}  // namespace nndyno
