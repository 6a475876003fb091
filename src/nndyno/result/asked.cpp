#include "nndyno/result/asked.h"

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"

namespace nndyno {

Asked asked_of(const Document& document) {
  static const std::map<std::string, std::string_view> kKeys{
      {"compare", "change"}, {"stress", "stress"}, {"support", "test"}, {"tune", "candidate"}};
  const Settings& settings = document.settings;
  const std::string& command = document.command;
  const auto text = [&](const char* key) { return value_at(settings, key); };
  const auto number = [&](const char* key) { return parse_number(text(key).value_or("")); };
  Asked asked{.times_runs = command == "bench",
              .times = command == "bench" || command == "generate",
              .in_processes = command == "bench" || command == "generate" || command == "suite",
              .scores = command == "eval" || command == "score",
              .suite = command == "suite",
              .profiles = command == "profile",
              .searches = command == "tune",
              .each_has = value_at(kKeys, command).value_or(""),
              .own_inputs = settings.contains("inputs_sha256"),
              .prompt_text = settings.contains("prompt"),
              .prompt_ids = settings.contains("input.prompt_ids"),
              .cold_start = settings.contains("cold_start"),
              .energy = settings.contains("energy"),
              .swept_rate = settings.contains("sweep.rate"),
              .only_list = settings.contains("list"),
              .clean = settings.contains("clean"),
              .targets = text("targets").value_or(""),
              .signatures = text("signatures"),
              .against = text("against"),
              .against_commit = text("against_commit"),
              .tolerance = settings.contains("tolerance"),
              .margins = std::ranges::any_of(settings, [](const auto& one) { return one.first.starts_with("limit."); }),
              .max_error = number("max_error"),
              .max_drop = number("max_drop"),
              .min_accuracy = number("min_accuracy"),
              .max_latency_ns = number("max_latency_ns"),
              .max_memory_bytes = number("max_memory_bytes"),
              .bounds = text("bounds")};
  if (const auto shard = text("shard")) {
    const auto numbers = split(*shard, '/');
    asked.shard = {parse_integer(numbers.front()).value_or(0), parse_integer(numbers.back()).value_or(0)};
  }
  return asked;
}

}  // namespace nndyno
