#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/suite/summary.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/document.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

// Settings but for the shard's number and the targets, which is what the parts of one run may differ in.
Settings method_of(const Document& document) {
  Settings settings = document.settings;
  settings.erase("shard");
  settings.erase("targets");
  return settings;
}

// A lost job must not pass for a clean night.
void note_missing_shards(Document& merged, const std::vector<Document>& parts) {
  std::map<std::pair<std::string, std::int64_t>, std::set<std::int64_t>> seen;  // by targets and count
  for (const Document& part : parts) {
    const Asked asked = asked_of(part);
    if (asked.shard) seen[{asked.targets, asked.shard->second}].insert(asked.shard->first);
  }
  for (const auto& [run, numbers] : seen) {
    if (std::ssize(numbers) >= run.second) continue;
    merged.partial = true;
    merged.warnings.push_back({Doubt::missing_shards, fmt::format("of {} shards, only these are here: {}", run.second,
                                                                  fmt::join(numbers, ", "))});
  }
}

void check_part(const Document& part, const std::string& file, std::map<std::string, std::string>& sources) {
  if (!asked_of(part).suite)
    throw bad_input(fmt::format("{} is a result of {}; merge takes those of suite", file, part.command));
  if (asked_of(part).only_list) throw bad_input(file + " is from --list, which runs nothing");
  for (const auto test : suites::by_test(part.results)) {
    for (const Result& result : test) {
      const std::string key = fmt::format("{} on {} on {}", result.name, result.test->target, result.device);
      if (sources.contains(key) && sources[key] != file)
        throw bad_input(fmt::format("{} and {} both hold {}", sources[key], file, key));
      sources[key] = file;
    }
  }
}

}  // namespace

Document merge(const std::vector<std::string>& files) {
  if (files.empty()) throw bad_input("no result was named");
  std::vector<Document> parts;
  std::map<std::string, std::string> sources;
  for (const std::string& file : files) {
    if (std::ranges::count(files, file) > 1) throw bad_input(file + " is named twice");
    check_part(parts.emplace_back(read_document(file)), file, sources);
  }

  Document merged{.command = parts[0].command,
                  .nndyno_version = parts[0].nndyno_version,
                  .started = parts[0].started,
                  .settings = method_of(parts[0])};
  std::multimap<std::pair<std::int64_t, std::string>, std::pair<std::span<const Result>, std::int64_t>> tests;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Document& part = parts[i];
    merged.started = std::min(merged.started, part.started);
    merged.partial |= part.partial;
    std::ranges::copy(part.devices, std::back_inserter(merged.devices));
    std::ranges::copy(part.warnings, std::back_inserter(merged.warnings));
    if (method_of(part) != merged.settings)
      merged.warnings.push_back(
          {Doubt::mixed_settings, fmt::format("{} was run with other settings than {}", files[i], files[0])});
    if (!part.devices.empty() && part.devices[0].name == merged.devices[0].name &&
        part.devices[0].before.cpu != merged.devices[0].before.cpu) {
      merged.warnings.push_back(
          {Doubt::mixed_machines, fmt::format("{} ran on {}, and another part on {}", files[i],
                                              part.devices[0].before.cpu, merged.devices[0].before.cpu)});
    }
    for (const auto test : suites::by_test(part.results))
      tests.insert({{test[0].test->index, test[0].name}, {test, test.data() - part.results.data()}});
  }
  for (const auto& [place, test] : tests) suites::append_results(merged, test.first, test.second);
  merged.speedups = suites::speedups_of(merged.results);
  note_missing_shards(merged, parts);
  return merged;
}

}  // namespace nndyno
