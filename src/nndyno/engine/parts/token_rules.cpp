// What generation_config.json says, as `transformers` reads it.
#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/samples/prepare/config.h"
#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {
namespace {

using Ids = std::vector<std::int64_t>;
using IdsByName = std::map<std::string, std::int64_t>;

// Older exports have it in config.json, and a .pte has its first and last token in methods.
Config generation_config(const ModelFacts& facts) {
  for (const char* name : {"generation_config.json", "config.json"}) {
    if (Config config(facts.find(name)); config.has("decoder_start_token_id")) return config;
  }
  const Metadata stated = facts.metadata();
  require(stated.contains("decoder_start_token_id") && stated.contains("get_eos_id"),
          "no generation_config.json beside it gives its decoder_start_token_id; copy the model's own there");
  return {"its methods", Json{{"decoder_start_token_id", Json::parse(stated.at("decoder_start_token_id"))},
                              {"eos_token_id", Json::parse(stated.at("get_eos_id"))}}};
}

Ids ids_at(const Config& config, const std::string& key) {
  if (config.has(key) && config.json[key].is_number()) return {*config.get<std::int64_t>(key)};
  return config.get<Ids>(key).value_or(Ids());
}

void refuse_other_searches(const Config& config, bool greedy) {
  for (const auto& [key, plain] : {std::pair<std::string, Json>("num_beams", 1), {"do_sample", false}}) {
    if (!greedy && config.has(key) && config.json[key] != plain)
      throw bad_input(
          fmt::format("{}; to measure greedy decoding instead, give --greedy", config.cannot_honour(key).what()));
  }
  for (const auto& [key, plain] : {std::pair<std::string, Json>("return_timestamps", false),
                                   {"encoder_no_repeat_ngram_size", 0},
                                   {"encoder_repetition_penalty", 1},
                                   {"guidance_scale", 1},
                                   {"penalty_alpha", 0},
                                   {"sequence_bias", nullptr},
                                   {"force_words_ids", nullptr},
                                   {"exponential_decay_length_penalty", nullptr}}) {
    if (config.has(key) && config.json[key] != plain) throw config.cannot_honour(key);
  }
}

// Whisper's: its start, then if it has several a language and a task, and last a mark that no timestamps are wanted.
void read_prefix(Parts& parts, const Config& config) {
  protocol::TokenRules& rules = parts.calls.rules;
  Ids& prefix = rules.prefix = {*config.get<std::int64_t>("decoder_start_token_id")};
  const auto code_of = [](const std::string& token) {
    return token.starts_with("<|") && token.ends_with("|>") ? token.substr(2, token.size() - 4) : token;
  };
  IdsByName languages;
  for (const auto& [token, id] : config.get<IdsByName>("lang_to_id").value_or(IdsByName())) {
    languages[code_of(token)] = id;
    parts.languages[id] = code_of(token);
    rules.languages.push_back(id);
  }
  parts.language = parts.options.inputs.decoding.language;
  if (config.get<bool>("is_multilingual") == false) {
    require(parts.language.value_or("en") == "en", "it knows only English; leave --language out");
    parts.language = "en";
    languages.clear();
  }
  std::optional<std::string> language = parts.language ? parts.language : config.get<std::string>("language");
  if (language == "english") language = "en";
  const auto task = config.get<std::string>("task");
  if (!languages.empty() && (language || task)) {
    std::vector<std::string> codes;
    for (const auto& entry : languages) codes.push_back(entry.first);
    if (language && !languages.contains(code_of(*language)))
      throw bad_input(fmt::format("it has no language '{}'; give --language one of {}", *language, join(codes, " ")));
    const auto task_id = config.part("task_to_id").get<std::int64_t>(task.value_or("transcribe"));
    if (!task_id) throw config.cannot_honour("task_to_id");
    prefix.insert(prefix.end(), {language ? languages.at(code_of(*language)) : protocol::kDetectedLanguage, *task_id});
  } else {
    for (const Json& forced : config.part("forced_decoder_ids").json) {
      const bool in_turn = forced.is_array() && forced.size() == 2 && forced[0] == prefix.size();
      if (!in_turn || (forced[1].is_null() ? languages.empty() : !forced[1].is_number_unsigned()))
        throw config.cannot_honour("forced_decoder_ids");
      prefix.push_back(forced[1].is_null() ? protocol::kDetectedLanguage : forced[1].get<std::int64_t>());
    }
    if (prefix.size() == 1 && !languages.empty()) prefix.push_back(protocol::kDetectedLanguage);
  }
  if (const auto mark = config.get<std::int64_t>("no_timestamps_token_id")) {
    if (prefix.back() != mark) prefix.push_back(*mark);
    parts.last_text_token = *mark;
  }
}

// optimum's quantiser leaves generation_config.json behind, and config.json has only the forced tokens. English is the
// first language after the start, and the vocabulary of an English-only Whisper is one token shorter.
void read_bare_whisper(Parts& parts, const ModelFacts& facts) {
  constexpr std::int64_t kEnglishOnlyTokens = 51864;
  const Ids& prefix = parts.calls.rules.prefix;
  const bool english = facts.count("config.json", "vocab_size") == kEnglishOnlyTokens ||
                       (prefix.size() > 1 && prefix[1] == prefix[0] + 1);
  require(!parts.language || (english && parts.language == "en"),
          "--language needs the lang_to_id of its generation_config.json; copy the model's own beside it");
  if (english) parts.language = "en";
}

void read_lengths(Parts& parts, const Config& config, std::int64_t room) {
  constexpr std::int64_t kUsualMost = 256;  // as in a pipeline of `transformers`
  constexpr std::int64_t kUsualCount = 64;
  protocol::TokenRules& rules = parts.calls.rules;
  const std::int64_t before = std::ssize(rules.prefix);
  const auto length = [&](const char* key) {
    return std::clamp<std::int64_t>(*config.get<std::int64_t>(key), 0, room);
  };
  const bool samples = !parts.options.inputs.files.empty();
  rules.longest = parts.options.new_tokens       ? before + *parts.options.new_tokens
                  : !samples                     ? before + kUsualCount
                  : config.has("max_new_tokens") ? before + length("max_new_tokens")
                  : config.has("max_length")     ? length("max_length")
                                                 : before + kUsualMost;
  require(!parts.options.new_tokens || rules.longest <= room,
          fmt::format("it has room for {} new tokens; lower --new-tokens", room - before));
  rules.longest = std::min(rules.longest, room);
  rules.shortest = !samples                       ? rules.longest  // or it would end by chance
                   : config.has("min_new_tokens") ? before + length("min_new_tokens")
                   : config.has("min_length")     ? length("min_length")
                                                  : 0;
  if (const auto first = config.get<std::int64_t>("forced_bos_token_id"); first && before == 1)
    rules.prefix.push_back(*first);
  require(rules.longest > std::ssize(rules.prefix), "its max_length leaves no room for a new token");
  for (protocol::Decoder& decoder : parts.calls.decoders) decoder.capacity = rules.longest;
}

}  // namespace

void read_token_rules(Parts& parts, const ModelFacts& facts, std::optional<std::int64_t> room) {
  constexpr std::int64_t kMostLength = 1 << 16;
  const Config config = generation_config(facts);
  refuse_other_searches(config, parts.options.inputs.decoding.greedy);
  read_prefix(parts, config);
  if (facts.model_type() == "whisper" && parts.languages.empty() && !config.has("is_multilingual"))
    read_bare_whisper(parts, facts);
  read_lengths(parts, config,
               std::min(room.value_or(kMostLength),
                        facts.count("config.json", "max_target_positions")
                            .value_or(facts.count("config.json", "max_position_embeddings").value_or(kMostLength))));
  protocol::TokenRules& rules = parts.calls.rules;
  rules.ends = ids_at(config, "eos_token_id");
  if (rules.ends.empty()) throw config.cannot_honour("eos_token_id");
  rules.suppressed = ids_at(config, "suppress_tokens");
  rules.suppressed_first = ids_at(config, "begin_suppress_tokens");
  for (const Ids& word : config.get<std::vector<Ids>>("bad_words_ids").value_or(std::vector<Ids>())) {
    if (word.size() != 1) throw config.cannot_honour("bad_words_ids");
    if (std::ranges::count(rules.ends, word.front()) == 0) rules.suppressed.push_back(word.front());
  }
  if (const Ids last = ids_at(config, "forced_eos_token_id"); !last.empty()) rules.forced_last = last.front();
  rules.no_repeat = config.get<std::int64_t>("no_repeat_ngram_size").value_or(0);
  rules.repetition_penalty = config.get<double>("repetition_penalty").value_or(1);
  if (rules.repetition_penalty <= 0) throw config.cannot_honour("repetition_penalty");
}

}  // namespace nndyno
