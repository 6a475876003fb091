#include "nndyno/tokenizer/detokenizer.h"

#include <fmt/format.h>

#include <charconv>
#include <functional>

#include "nndyno/store/text_file.h"
#include "nndyno/tokenizer/settings.h"
#include "nndyno/tokenizer/unicode.h"

namespace nndyno {
namespace tokenizing {
namespace {

// Undoes the alphabet in which a byte-level tokeniser spells the bytes that do not print.
std::string bytes_spelt_by(std::string_view token) {
  static const auto kBytes = [] {
    std::map<char32_t, char> bytes;
    for (char32_t byte = 0, spare = 256; byte < 256; ++byte)
      bytes[prints_itself(byte) ? byte : spare++] = static_cast<char>(byte);
    return bytes;
  }();
  std::string text;
  for (std::size_t at = 0; at < token.size();) {
    const auto byte = kBytes.find(next_char(token, at));
    if (byte == kBytes.end()) return std::string(token);
    text += byte->second;
  }
  return text;
}

// SentencePiece's mark for a space, and its <0x0A> for a byte.
std::string marks_undone(std::string_view token) {
  constexpr std::string_view kSpace = "▁";
  unsigned char byte = 0;
  if (token.size() == 6 && token.starts_with("<0x") && std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5])
    return {static_cast<char>(byte)};
  std::string text(token);
  for (std::size_t at = 0; (at = text.find(kSpace, at)) != std::string::npos;) text.replace(at, kSpace.size(), " ");
  return text;
}

bool is_byte_level(Settings file) {
  const auto has_it = [](Settings step) { return text_setting(step, "type") == "ByteLevel"; };
  return setting(setting(file, "model"), "byte_level", false) ||
         std::ranges::any_of(steps_of(file, "pre_tokenizer", "pretokenizers"), has_it);
}

// What a token stands for, by the file's decoder.
std::function<std::string(std::string_view)> speller_of(Settings file) {
  for (const Settings step : steps_of(file, "decoder", "decoders")) {
    const std::string type = text_setting(step, "type");
    if (type == "ByteLevel") return bytes_spelt_by;
    if (type == "WordPiece") {
      return [prefix = text_setting(step, "prefix", "##")](std::string_view token) {
        return token.starts_with(prefix) ? std::string(token.substr(prefix.size())) : " " + std::string(token);
      };
    }
    if (type == "BPEDecoder") {
      return [suffix = text_setting(step, "suffix", "</w>")](std::string_view token) {
        return token.ends_with(suffix) ? std::string(token.substr(0, token.size() - suffix.size())) + " "
                                       : std::string(token);
      };
    }
  }
  return is_byte_level(file) ? bytes_spelt_by : marks_undone;
}

}  // namespace
}  // namespace tokenizing

Detokenizer::Detokenizer(const Path& file) try {
  using namespace tokenizing;
  const TextFile text(file);
  simdjson::dom::parser parser;
  const tokenizing::Settings whole = parser.parse(text.text().data(), text.text().size());
  const auto spell = speller_of(whole);
  const auto vocabulary = setting(setting(whole, "model"), "vocab");
  if (vocabulary.is_array()) {
    for (const auto entry : simdjson::dom::array(vocabulary)) pieces_.emplace(pieces_.size(), spell(entry.at(0)));
  } else {
    for (const auto entry : simdjson::dom::object(vocabulary)) pieces_[as_id(entry.value)] = spell(entry.key);
  }
  if (!member(whole, "added_tokens")) return;
  for (const auto token : setting<simdjson::dom::array>(whole, "added_tokens")) {
    const std::int64_t id = as_id(setting(token, "id"));
    pieces_[id] = text_setting(token, "content");
    if (setting(token, "special", false)) special_.insert(id);
  }
} catch (const simdjson::simdjson_error& error) {
  throw bad_input(fmt::format("{}: is not a tokeniser's JSON: {}", file.string(), error.what()));
}

std::string Detokenizer::text_of(std::span<const std::int64_t> ids) const {
  std::string text;
  for (const std::int64_t id : ids) text += pieces_.contains(id) ? pieces_.at(id) : fmt::format("<{}>", id);
  return text;
}

std::string Detokenizer::whole_text_of(std::span<const std::int64_t> ids) const {
  std::vector<std::int64_t> plain(ids.begin(), ids.end());
  std::erase_if(plain, [&](std::int64_t id) { return special_.contains(id); });
  const std::string bytes = text_of(plain);
  std::string text;
  for (std::size_t at = 0; at < bytes.size();) append_char(text, next_char(bytes, at));
  return std::string(trim(text));
}

}  // namespace nndyno
