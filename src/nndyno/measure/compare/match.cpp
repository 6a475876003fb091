#include "nndyno/measure/compare/match.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/containers.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/text.h"
#include "nndyno/measure/compare/renames.h"
#include "nndyno/result/devices.h"
#include "nndyno/result/in_force.h"
#include "nndyno/result/outcome.h"
#include "nndyno/result/user_data.h"
#include "nndyno/store/sha256.h"

namespace nndyno::comparing {
namespace {

using Key = std::vector<std::string>;

std::string runtime_named(const Result& result) { return result.target.substr(0, result.target.find_first_of("@:,")); }

// Joins each result that is only old with the one that is only new, if they alone have that key and `fit`.
template <class KeyOf, class Fit>
void join_leftovers(std::vector<Match>& matches, KeyOf key_of, Fit fit) {
  std::map<Key, std::pair<std::vector<Match*>, std::vector<Match*>>> leftovers;
  for (Match& match : matches) {
    if (match.fresh.empty()) leftovers[key_of(match.old.front())].first.push_back(&match);
    if (match.old.empty()) leftovers[key_of(match.fresh.front())].second.push_back(&match);
  }
  for (const auto& [key, sides] : leftovers) {
    const auto& [old, fresh] = sides;
    if (old.size() == 1 && fresh.size() == 1 && fit(*old[0]->old[0].result, *fresh[0]->fresh[0].result))
      std::swap(old[0]->fresh, fresh[0]->fresh);
  }
  std::erase_if(matches, [](const Match& match) { return match.old.empty() && match.fresh.empty(); });
}

void add_machine(Settings& facts, const Machine& machine) {
  facts["CPU"] = machine.cpu;
  facts["OS"] = machine.os;
  facts["usable cores"] = std::to_string(machine.allowed_cpus.size());
  if (machine.cpu_quota) facts["CPU quota"] = fmt::format("{:g}", *machine.cpu_quota);
  if (machine.governor) facts["governor"] = *machine.governor;
}

// What could explain a figure.
Settings facts_of(const StoredResult& run) {
  constexpr std::size_t kHashDigits = 12;
  const auto& [document, result, name] = run;
  Settings facts{{"target", result->target}, {"nndyno", document->nndyno_version}};
  for (const auto& [key, value] : document->settings) {
    if (key == "inputs_sha256") {
      facts["input files' hash"] = value.substr(0, kHashDigits);
    } else if (key != "shard" && key != "targets" && key != "filter" && !key.starts_with("input.")) {
      facts["setting " + key] = key == "prompt" ? prompt_hash(value) : value;
    }
  }
  if (const Machine* machine = machine_of(*document, *result)) add_machine(facts, *machine);
  if (result->model.sha256) facts["model hash"] = result->model.sha256->substr(0, kHashDigits);
  if (result->test && result->test->data_sha256)
    facts["test data hash"] = result->test->data_sha256->substr(0, kHashDigits);
  if (result->runtime) {
    if (const auto& hash = result->runtime->files_sha256) facts["target files' hash"] = hash->substr(0, kHashDigits);
    facts["runtime version"] = result->runtime->version;
    facts["threads"] = std::to_string(result->runtime->threads);
  }
  if (const auto& in_force = result->in_force) {
    // The runtime's choice. A file's own integers show in its hash.
    facts["precision"] = says(in_force, kQuantizedProducts) ? in_force->precision : float_precision(in_force);
    if (const auto hardware = hardware_text(in_force)) facts["hardware"] = *hardware;
    facts["delegation"] = name_of(in_force->delegation);
  }
  if (result->inputs) facts["inputs"] = join(mapped(*result->inputs, type_text));
  if (result->outputs) facts["outputs"] = join(mapped(*result->outputs, type_text));
  if (result->throughput && result->throughput->kept) facts["rate kept"] = *result->throughput->kept ? "yes" : "no";
  if (result->energy) facts["energy source"] = result->energy->source + ": " + result->energy->covers;
  if (const auto& generation = result->generation) {
    const auto hash = [](const auto& tokens) {
      return sha256_of_text(fmt::format("{}", fmt::join(tokens, " "))).substr(0, kHashDigits);
    };
    facts["cache"] = name_of(generation->cache);
    facts["capacity"] = generation->capacity ? std::to_string(*generation->capacity) : "(none)";
    if (!generation->prompt.empty()) {  // --private leaves both out
      facts["prompt"] = fmt::format("{} tokens ({})", generation->prompt_tokens, hash(generation->prompt));
      facts["new tokens' hash"] = hash(generation->tokens);
    }
  }
  if (result->evaluation) {
    if (const auto& hash = result->evaluation->data_hash)
      facts["images' and truth's hash"] = hash->substr(0, kHashDigits);
    facts["images"] = fmt::format("{} ({})", result->evaluation->images, result->evaluation->images_hash.value_or("?"));
  }
  return facts;
}

using Facts = std::map<std::string, std::set<std::string>>;

Facts facts_of(const Repeats& side) {
  Facts facts;
  for (const StoredResult& run : side) {
    for (const auto& [what, value] : facts_of(run)) facts[what].insert(value);
  }
  return facts;
}

}  // namespace

std::vector<Match> match_results(std::span<const Document> old, std::span<const Document> fresh) {
  std::vector<Match> matches;
  std::map<std::pair<Key, int>, std::size_t> places;
  const std::map<ModelId, std::string> renames = find_renames(old, fresh);
  const auto add = [&](const Document& document, Repeats Match::* side) {
    std::map<Key, int> seen;  // a document may hold one target twice
    for (const Result& result : document.results) {
      if (result.status == Status::skipped) continue;
      std::string name = full_name(result);
      const auto renamed = renames.find({result.model_name(), result.model.source});
      if (side == &Match::old && renamed != renames.end()) name.replace(0, result.model_name().size(), renamed->second);
      const Key key{document.command, name, result.device, result.target};
      const std::size_t place = places.try_emplace({key, seen[key]++}, matches.size()).first->second;
      if (place == matches.size()) matches.emplace_back();
      (matches[place].*side).push_back({&document, &result, name});
    }
  };
  for (const Document& document : old) add(document, &Match::old);
  for (const Document& document : fresh) add(document, &Match::fresh);

  // Another version or other options are what people compare. Another accelerator is another result.
  const auto runtime = [](const StoredResult& run) {
    return Key{run.document->command, run.name, run.result->device, runtime_named(*run.result)};
  };
  const auto accelerator = [&](const StoredResult& run) {
    Key key = runtime(run);
    key.push_back(run.result->in_force ? run.result->in_force->accelerator : "");
    return key;
  };
  join_leftovers(matches, accelerator, [](const Result&, const Result&) { return true; });
  // A result that failed early never learnt its accelerator.
  join_leftovers(matches, runtime, [](const Result& a, const Result& b) { return !a.in_force || !b.in_force; });
  return matches;
}

void join_replacements(std::vector<Match>& matches) {
  const auto place = [](const StoredResult& run) {
    return Key{run.document->command, run.result->device, runtime_named(*run.result)};
  };
  join_leftovers(matches, place, [](const Result& a, const Result& b) { return a.model_name() != b.model_name(); });
}

std::vector<Difference> differences_of(const Match& match) {
  Facts old = facts_of(match.old);
  Facts fresh = facts_of(match.fresh);
  // A hash with no list of files is of the model's own file alone, and says nothing of weights beside it.
  const ModelRecord& old_model = match.old.front().result->model;
  const auto& files = match.fresh.front().result->model.files;
  if (!old_model.files && files && !files->empty() && files->front().sha256 == old_model.sha256)
    old.erase("model hash");
  // A setting that one side lacks is a difference. Any other fact that it lacks is only unknown.
  for (auto [from, to] : {std::pair(&old, &fresh), std::pair(&fresh, &old)}) {
    for (const auto& [what, values] : *from) {
      if (what.starts_with("setting ")) to->try_emplace(what, std::set<std::string>{"(none)"});
    }
  }
  const auto text = [](const std::set<std::string>& values) { return join({values.begin(), values.end()}, " or "); };
  std::vector<Difference> differences;
  for (const auto& [what, values] : old) {
    if (fresh.contains(what) && fresh[what] != values) differences.push_back({what, text(values), text(fresh[what])});
  }
  return differences;
}

std::vector<std::string> inconsistencies_of(const Repeats& side) {
  std::vector<std::string> names;
  for (const auto& [what, values] : facts_of(side)) {
    if (values.size() > 1) names.push_back(what);
  }
  return names;
}

}  // namespace nndyno::comparing
