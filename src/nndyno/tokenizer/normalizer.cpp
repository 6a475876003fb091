#include "nndyno/tokenizer/normalizer.h"

#include <openssl/evp.h>

#include <cstring>

#include "nndyno/tokenizer/pattern.h"
#include "nndyno/tokenizer/unicode.h"

namespace nndyno::tokenizing {
namespace {

std::string without_chars(std::string_view text, bool (*is_dropped)(char32_t)) {
  std::string kept;
  for (std::size_t at = 0; at < text.size();) {
    if (const char32_t c = next_char(text, at); !is_dropped(c)) append_char(kept, c);
  }
  return kept;
}

// As Hugging Face has it, which is without the first 256 of Extension E.
bool is_chinese(char32_t c) {
  const auto within = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  return within(0x3400, 0x4DBF) || within(0x4E00, 0x9FFF) || within(0xF900, 0xFAFF) || within(0x20000, 0x2A6DF) ||
         within(0x2A700, 0x2B81F) || within(0x2B920, 0x2CEAF) || within(0x2F800, 0x2FA1F);
}

// SentencePiece's rules: the size of a double-array trie, the trie, and the replacements that its values point into.
class CharsMap {
 public:
  explicit CharsMap(std::string_view base64) {
    std::string bytes(base64.size(), '\0');
    const int decoded = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                        reinterpret_cast<const unsigned char*>(base64.data()), base64.size());
    std::uint32_t size = 0;
    if (decoded >= 4) std::memcpy(&size, bytes.data(), 4);
    require(size >= 4 && std::int64_t{size} + 4 <= decoded, "'precompiled_charsmap' is damaged");
    units_.resize(size / 4);
    std::memcpy(units_.data(), bytes.data() + 4, units_.size() * 4);
    replacements_ = bytes.substr(4 + size, decoded - 4 - size);
  }

  // Hugging Face replaces a short grapheme as a whole, even by the rule for a start of it.
  std::string operator()(std::string_view text) const {
    std::string normal;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view grapheme = rest.substr(0, grapheme_size(rest));
      rest.remove_prefix(grapheme.size());
      const auto whole = grapheme.size() < 6 ? replacement(grapheme) : std::nullopt;
      if (whole) normal += *whole;
      for (std::size_t at = 0; !whole && at < grapheme.size();) {
        const std::size_t begin = at;
        next_char(grapheme, at);
        const std::string_view one = grapheme.substr(begin, at - begin);
        normal += replacement(one).value_or(one);
        check_growth(text.size(), normal.size());
      }
      check_growth(text.size(), normal.size());
    }
    require(is_utf8(normal), "'precompiled_charsmap' is damaged");
    return normal;
  }

 private:
  static std::uint32_t offset_of(std::uint32_t unit) { return (unit >> 10) << ((unit & 0x200) != 0 ? 8 : 0); }

  // By the shortest rule that begins the key.
  std::optional<std::string_view> replacement(std::string_view key) const {
    std::size_t node = offset_of(units_[0]);
    for (const unsigned char byte : key) {
      node ^= byte;
      if (byte == 0 || node >= units_.size() || (units_[node] & 0x800000FF) != byte) break;
      const bool ends_rule = (units_[node] & 0x100) != 0;
      node ^= offset_of(units_[node]);
      if (!ends_rule) continue;
      const std::size_t start = node < units_.size() ? units_[node] & 0x7FFFFFFF : SIZE_MAX;
      require(start < replacements_.size(), "'precompiled_charsmap' is damaged");
      return replacements_.c_str() + start;
    }
    return std::nullopt;
  }

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

Normalizer normalizer_step(Settings step, Settings config) {
  const std::string type = text_setting(step, "type");
  if (type == "BertNormalizer") {
    // In transformers, each of BERT's classes puts the config's word first, and the plain class does not read it.
    const Settings first = is_class(config, {"PreTrained", "TokenizersBackend"}) ? step : config;
    const bool lower = setting(first, "do_lower_case", setting(step, "lowercase", true));
    const bool strip = member(first, "do_lower_case") ? lower : setting(step, "strip_accents", lower);
    return bert_normalizer({setting(step, "clean_text", true),
                            setting(first, "tokenize_chinese_chars", setting(step, "handle_chinese_chars", true)),
                            setting(first, "strip_accents", strip), lower});
  }
  const auto to_form = [](NormalForm form) { return [form](std::string_view text) { return in_form(text, form); }; };
  if (type == "NFD") return to_form(NormalForm::nfd);
  if (type == "NFKD") return to_form(NormalForm::nfkd);
  if (type == "NFC") return to_form(NormalForm::nfc);
  if (type == "NFKC") return to_form(NormalForm::nfkc);
  if (type == "Lowercase") return lowercased;
  if (type == "StripAccents") return [](std::string_view text) { return without_chars(text, is_mark); };
  if (type == "Precompiled") return CharsMap(setting<std::string_view>(step, "precompiled_charsmap"));
  if (type == "Strip") {
    return
        [left = setting<bool>(step, "strip_left"), right = setting<bool>(step, "strip_right")](std::string_view text) {
          if (left) text = without_leading_space(text);
          return std::string(right ? without_trailing_space(text) : text);
        };
  }
  if (type == "Replace") {
    return [pattern = read_pattern(setting(step, "pattern")), content = text_setting(step, "content")](
               std::string_view text) { return replaced(text, pattern, content); };
  }
  if (type == "Prepend") {
    if (is_class(config, {"Llama"}) && !setting(config, "add_prefix_space", true))
      throw not_implemented("setting", "add_prefix_space: false");
    return [start = text_setting(step, "prepend")](std::string_view text) {
      return text.empty() ? "" : start + std::string(text);
    };
  }
  throw not_implemented("normalizer", type);
}

}  // namespace

Normalizer bert_normalizer(BertRules rules) {
  return [rules](std::string_view text) {
    std::string normal;
    for (std::size_t at = 0; at < text.size();) {
      char32_t c = next_char(text, at);
      if (rules.clean_text) {
        if (c == 0xFFFD || (is_control(c) && c != '\t' && c != '\n' && c != '\r')) continue;
        if (is_space(c)) c = ' ';
      }
      const bool apart = rules.space_chinese && is_chinese(c);
      if (apart) normal += ' ';
      append_char(normal, c);
      if (apart) normal += ' ';
    }
    if (rules.strip_accents) normal = without_chars(in_form(normal, NormalForm::nfd), is_nonspacing_mark);
    return rules.lowercase ? lowercased(normal) : normal;
  };
}

Normalizer read_normalizer(Settings file, Settings config) {
  std::vector<Normalizer> steps;
  for (const Settings step : steps_of(file, "normalizer", "normalizers"))
    steps.push_back(normalizer_step(step, config));
  return [steps = std::move(steps)](std::string_view text) {
    std::string normal(text);
    for (const Normalizer& step : steps) {
      normal = step(normal);
      check_growth(text.size(), normal.size());
    }
    return normal;
  };
}

}  // namespace nndyno::tokenizing
