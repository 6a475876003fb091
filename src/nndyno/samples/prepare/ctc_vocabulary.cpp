#include "nndyno/samples/prepare/ctc_vocabulary.h"

#include "nndyno/core/wording.h"
#include "nndyno/samples/prepare/config.h"

namespace nndyno {

CtcVocabulary ctc_vocabulary(const ModelFacts& model, const InputOptions& options) {
  ModelFacts facts = model;
  if (const auto& named = options.text.tokenizer)
    facts.places = {named->ends_with(".json") ? Path(*named).parent_path().string() : *named};
  const auto file = facts.find("vocab.json");
  require(file.has_value(),
          "--task transcribe takes the folder of an encoder with its decoder, or a CTC model with its vocab.json "
          "beside it");
  const Config config(facts.find("tokenizer_config.json"));
  Config tokens(file);
  CtcVocabulary vocabulary{.language = options.decoding.language};
  if (tokens.json.is_object() && !tokens.json.empty() && tokens.json.front().is_object()) {  // one for each language
    const std::string language = config.get<std::string>("target_lang").value_or(vocabulary.language.value_or(""));
    require(tokens.has(language),
            tokens.name + " has a vocabulary for each language; choose the model's with --language");
    tokens = tokens.part(language);
  }
  std::map<std::string, std::int64_t> ids;
  from_json_at(tokens.name, tokens.json, ids);
  const auto token_for = [&](const char* key, const char* usual) {
    const Config token = config.part(key);
    return token.json.is_string() ? token.json.get<std::string>() : token.get<std::string>("content").value_or(usual);
  };
  const std::string blank = token_for("pad_token", ids.contains("[PAD]") ? "[PAD]" : "<pad>");
  require(ids.contains(blank), tokens.name + " has no '" + blank +
                                   "', which is a CTC model's blank; if the model is an encoder, name its folder");
  vocabulary.blank = ids.at(blank);
  const std::string space = token_for("word_delimiter_token", "|");
  bool english = true;
  for (const auto& [token, id] : ids) {
    const bool special = token == token_for("bos_token", "<s>") || token == token_for("eos_token", "</s>");
    vocabulary.texts[id] = token == space ? " " : special ? "" : token;
    if (token == space) vocabulary.space = id;
    english &= std::ranges::all_of(token, [](unsigned char c) { return c < 0x80; });
  }
  if (english && !vocabulary.language) vocabulary.language = "en";
  return vocabulary;
}

}  // namespace nndyno
