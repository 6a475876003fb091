#include "nndyno/tokenizer/tokenizer.h"

#include <fmt/format.h>

#include <map>

#include "nndyno/store/text_file.h"
#include "nndyno/tokenizer/added_tokens.h"
#include "nndyno/tokenizer/normalizer.h"
#include "nndyno/tokenizer/post_processor.h"
#include "nndyno/tokenizer/pre_tokenizer.h"
#include "nndyno/tokenizer/unicode.h"

namespace nndyno {
namespace tokenizing {
namespace {

// A config holds a special token as a string, or as an object.
std::string named_token(Settings config, std::string_view key, std::string_view otherwise) {
  const auto token = member(config, key);
  return token && token->is_object() ? text_setting(*token, "content") : text_setting(config, key, otherwise);
}

// A model with no limit has a huge number for one.
std::optional<std::size_t> sane_length(Settings object, std::string_view key) {
  double length = 0;
  if (object[key].get(length) != simdjson::SUCCESS || length < 1 || length > 1e8) return std::nullopt;
  return static_cast<std::size_t>(length);
}

class Pipeline final : public Tokenizer {
 public:
  Pipeline(Normalizer normalizer, PreTokenizer pre_tokenizer, std::unique_ptr<Subwords> subwords,
           PostProcessor post_processor, const std::vector<AddedToken>& added)
      : normalizer_(std::move(normalizer)),
        pre_tokenizer_(std::move(pre_tokenizer)),
        subwords_(std::move(subwords)),
        post_processor_(std::move(post_processor)) {
    add_tokens(added);
  }

  // What transformers takes from the config, whatever a tokenizer.json says.
  void obey(Settings config) {
    if (setting(config, "split_special_tokens", false)) throw not_implemented("setting", "split_special_tokens");
    if (member(config, "truncation_side")) post_processor_.cut_start(text_setting(config, "truncation_side") == "left");
    pads_first_ = text_setting(config, "padding_side", "right") == "left";
    if (!is_class(config, {"Llama", "CodeLlama", "Cohere", "Gemma", "GPTNeoX"})) return;
    if (!member(config, "add_bos_token") && !member(config, "add_eos_token")) return;
    const auto token = [&](const std::string& key, bool usual) -> std::optional<std::int32_t> {
      if (!setting(config, "add_" + key, usual)) return std::nullopt;
      const auto id = find(named_token(config, key, ""));
      require(id.has_value(), fmt::format("its config has 'add_{0}', and no '{0}' that is in the vocabulary", key));
      return id;
    };
    post_processor_.surround(token("bos_token", !is_class(config, {"GPTNeoX"})), token("eos_token", false));
  }

  // `file` is a tokenizer.json.
  void choose_padding_and_length(std::optional<Settings> file, Settings config) {
    const auto truncation = file ? member(*file, "truncation") : std::nullopt;
    max_length_ = sane_length(config, "model_max_length");
    if (truncation && !max_length_) max_length_ = sane_length(*truncation, "max_length");
    if (const auto padding = file ? member(*file, "padding") : std::nullopt) {
      pad_id_ = as_id(setting(*padding, "pad_id"));
      return;
    }
    for (const std::string& name : std::vector<std::string>{named_token(config, "pad_token", "[PAD]"), "[PAD]", "<pad>",
                                                            "<|pad|>", "<|padding|>", "<|endoftext|>"}) {
      if (const auto id = find(name)) {
        pad_id_ = *id;
        return;
      }
    }
  }

  Encoding encode(std::span<const std::string> texts, std::optional<std::size_t> most) const override {
    require(texts.size() == 1 || texts.size() == 2, "a tokeniser takes one text or a pair");
    std::vector<Ids> ids;
    for (const std::string& text : texts) ids.push_back(ids_of(text));
    return post_processor_.join(std::move(ids), most);
  }

  std::string kind() const override { return subwords_->kind(); }
  std::int64_t pad_id() const override { return pad_id_; }
  bool pads_first() const override { return pads_first_; }
  std::optional<std::size_t> max_length() const override { return max_length_; }

 private:
  std::optional<std::int32_t> find(const std::string& token) const {
    const auto added = added_.find(token);
    return added != added_.end() ? added->second.id : subwords_->vocabulary().find(token);
  }

  // Hugging Face numbers a new token after the vocabulary, whatever id the file gives it.
  void add_tokens(const std::vector<AddedToken>& tokens) {
    auto next = static_cast<std::int32_t>(subwords_->vocabulary().size());
    for (AddedToken token : tokens) {
      if (token.content.empty()) continue;
      const std::optional<std::int32_t> known = find(token.content);
      token.id = known ? *known : next++;
      added_[token.content] = token;
    }
    std::vector<AddedToken> raw;
    std::vector<AddedToken> normal;
    for (const auto& [content, token] : added_) {
      (token.normalized ? normal : raw).push_back(token);
      if (token.normalized) normal.back().content = normalizer_(content);
    }
    in_raw_text_ = AddedTokens(std::move(raw));
    in_normal_text_ = AddedTokens(std::move(normal));
  }

  Ids ids_of(std::string_view text) const {
    require(text.size() <= 16 << 20, "a text is longer than 16 MiB");
    require(is_utf8(text), "the text is not UTF-8; save it as UTF-8");
    Ids ids;
    for (const AddedTokens::Part& raw : in_raw_text_.split(text)) {
      if (raw.id) {
        ids.push_back(*raw.id);
        continue;
      }
      const std::string normal = normalizer_(raw.text);
      for (const AddedTokens::Part& part : in_normal_text_.split(normal)) {
        if (part.id) {
          ids.push_back(*part.id);
          continue;
        }
        const bool first = raw.text.data() == text.data() && part.text.data() == normal.data();
        for (const Word& word : pre_tokenizer_.split({std::string(part.text), first})) {
          subwords_->append_ids(word.text, ids);
        }
      }
    }
    return ids;
  }

  Normalizer normalizer_;
  PreTokenizer pre_tokenizer_;
  std::unique_ptr<Subwords> subwords_;
  PostProcessor post_processor_;
  std::map<std::string, AddedToken> added_;
  AddedTokens in_raw_text_;
  AddedTokens in_normal_text_;
  std::int64_t pad_id_ = 0;
  bool pads_first_ = false;
  std::optional<std::size_t> max_length_;
};

std::unique_ptr<Pipeline> from_json(Settings file, Settings config) {
  require(member(file, "model").has_value(), "it is not a tokenizer.json, since it has no 'model'");
  const std::string version = text_setting(file, "version", "1.0");
  if (version != "1.0" && version != "2.0") throw not_implemented("version", version);
  std::vector<AddedToken> added;
  if (member(file, "added_tokens")) {
    for (const Settings token : setting<simdjson::dom::array>(file, "added_tokens")) {
      added.push_back(read_added_token(token));
    }
  }
  return std::make_unique<Pipeline>(read_normalizer(file, config), PreTokenizer(file, config),
                                    read_subwords(setting(file, "model")), PostProcessor(file), added);
}

BertRules bert_rules(const std::vector<Vocabulary::Entry>& entries, Settings config) {
  const bool has_capitals = std::ranges::any_of(entries, [](const Vocabulary::Entry& entry) {
    return !entry.token.empty() && entry.token[0] >= 'A' && entry.token[0] <= 'Z';
  });
  require(!has_capitals || member(config, "do_lower_case"),
          R"(it has capitals, so say whether text is lowercased: put {"do_lower_case": false} or true in a )"
          "tokenizer_config.json beside it");
  const bool lower = setting(config, "do_lower_case", true);
  return {true, setting(config, "tokenize_chinese_chars", true), setting(config, "strip_accents", lower), lower};
}

std::unique_ptr<Pipeline> from_bert_vocabulary(std::string_view text, Settings config) {
  require(is_utf8(text), "it is neither a tokenizer.json nor BERT's vocab.txt; export the tokeniser as tokenizer.json");
  const std::string type = text_setting(config, "tokenizer_class", "BertTokenizer");
  const auto is_type = [&](const std::string& name) { return type == name || type == name + "Fast"; };
  if (std::ranges::none_of(split("BertTokenizer DistilBertTokenizer ElectraTokenizer MobileBertTokenizer", ' '),
                           is_type)) {
    throw bad_input(fmt::format("only BERT's is read, and this is a {:.80}'s; name its tokenizer.json", type));
  }
  require(std::ranges::count(text, '\n') <= 4'000'000, "it has more than 4,000,000 tokens");
  std::vector<Vocabulary::Entry> entries;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    entries.push_back({without_trailing_space(line), static_cast<std::int32_t>(entries.size())});
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  const BertRules rules = bert_rules(entries, config);
  const std::string unknown = named_token(config, "unk_token", "[UNK]");
  const std::string first = named_token(config, "cls_token", "[CLS]");
  const std::string separator = named_token(config, "sep_token", "[SEP]");
  std::unique_ptr<Subwords> subwords = word_piece(Vocabulary(std::move(entries)), unknown);

  std::vector<AddedToken> added;
  for (const std::string& special : {unknown, first, separator, named_token(config, "pad_token", "[PAD]"),
                                     named_token(config, "mask_token", "[MASK]")}) {
    if (subwords->vocabulary().find(special)) added.push_back({special});
  }
  if (member(config, "added_tokens_decoder")) {
    std::map<std::int64_t, AddedToken> by_id;
    for (const auto token : setting<simdjson::dom::object>(config, "added_tokens_decoder")) {
      by_id[parse_integer(token.key).value_or(0)] = read_added_token(token.value);
    }
    for (const auto& numbered : by_id) added.push_back(numbered.second);
  }
  PostProcessor post_processor(subwords->id_of(first), subwords->id_of(separator));
  return std::make_unique<Pipeline>(bert_normalizer(rules), PreTokenizer(), std::move(subwords),
                                    std::move(post_processor), added);
}

// Gives `read` the file's text, and names the file in any error.
template <class Read>
auto with_text_of(const Path& file, const Read& read) {
  std::error_code absent;
  if (const auto size = std::filesystem::file_size(file, absent); !absent && size > 128 << 20) {
    throw bad_input(file.string() + " is larger than 128 MiB");
  }
  const TextFile text(file);
  try {
    return read(text.text());
  } catch (const simdjson::simdjson_error& error) {
    throw bad_input(fmt::format("{}: is not a tokeniser's JSON: {}", file.string(), error.what()));
  } catch (const Error& error) {
    throw bad_input(fmt::format("{}: {}", file.string(), error.what()));
  }
}

Settings parse_settings(simdjson::dom::parser& parser, std::string_view text) {
  parser.number_as_string(true);  // for integers past 64 bits
  return parser.parse(text.data(), text.size());
}

}  // namespace
}  // namespace tokenizing

std::unique_ptr<Tokenizer> read_tokenizer(const Path& file, const std::optional<Path>& config) {
  using namespace tokenizing;
  if (file.extension() == ".model") {
    throw bad_input(file.string() + ": SentencePiece's own format is not read; name the model's tokenizer.json");
  }
  simdjson::dom::parser config_parser;
  const auto parse_config = [&](std::string_view text) { return parse_settings(config_parser, text); };
  const Settings settings = config ? with_text_of(*config, parse_config) : parse_config("{}");
  return with_text_of(file, [&](std::string_view text) {
    simdjson::dom::parser parser;
    std::optional<Settings> whole;
    if (file.extension() == ".json" || trim(text).starts_with('{')) whole = parse_settings(parser, text);
    std::unique_ptr<Pipeline> pipeline = whole ? from_json(*whole, settings) : from_bert_vocabulary(text, settings);
    pipeline->choose_padding_and_length(whole, settings);
    pipeline->obey(settings);
    return pipeline;
  });
}

}  // namespace nndyno
