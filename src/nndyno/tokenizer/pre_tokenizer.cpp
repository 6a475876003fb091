#include "nndyno/tokenizer/pre_tokenizer.h"

#include <array>

#include "nndyno/tokenizer/pattern.h"
#include "nndyno/tokenizer/unicode.h"

namespace nndyno::tokenizing {
namespace {

// What becomes of a match.
enum class Delimiter { removed, isolated, with_previous, with_next, contiguous };

Delimiter read_delimiter(Settings step) {
  const std::string name = text_setting(step, "behavior", "Isolated");
  if (name == "Removed") return Delimiter::removed;
  if (name == "Isolated") return Delimiter::isolated;
  if (name == "MergedWithPrevious") return Delimiter::with_previous;
  if (name == "MergedWithNext") return Delimiter::with_next;
  if (name == "Contiguous") return Delimiter::contiguous;
  throw not_implemented("behavior", name);
}

bool stay_together(Delimiter delimiter, bool left_matched, bool right_matched) {
  if (delimiter == Delimiter::with_previous) return !left_matched && right_matched;
  if (delimiter == Delimiter::with_next) return left_matched && !right_matched;
  return delimiter == Delimiter::contiguous && left_matched == right_matched;
}

PreTokenizer::Step splitting(Pattern pattern, Delimiter delimiter, bool invert = false) {
  return [pattern = std::move(pattern), delimiter, invert](const Word& word, std::vector<Word>& words) {
    const std::vector<TextSpan> spans = pattern(word.text);
    const auto matched = [&](std::size_t i) { return spans[i].matched != invert; };
    for (std::size_t i = 0; i < spans.size(); ++i) {
      if (delimiter == Delimiter::removed && matched(i)) continue;
      const std::size_t begin = spans[i].begin;
      while (i + 1 < spans.size() && stay_together(delimiter, matched(i), matched(i + 1))) ++i;
      const std::size_t size = spans[i].end - begin;
      if (size > 0) words.push_back({word.text.substr(begin, size), word.first && begin == 0});
    }
  };
}

PreTokenizer::Step prefixing(std::string prefix, bool only_first = false) {
  return [prefix = std::move(prefix), only_first](const Word& word, std::vector<Word>& words) {
    const bool wanted = !word.text.starts_with(prefix) && (word.first || !only_first);
    words.push_back({wanted ? prefix + word.text : word.text, word.first});
  };
}

// Spaces become the mark, which `scheme` may also put at the start.
PreTokenizer::Step marking_spaces(const std::string& mark, const std::string& scheme) {
  std::size_t size = 0;
  if (!mark.empty()) next_char(mark, size);
  require(size > 0 && size == mark.size(), "'replacement' is not one character");
  if (scheme != "always" && scheme != "first" && scheme != "never") throw not_implemented("prepend scheme", scheme);
  return [mark, space = literal_pattern(" "), prefix = prefixing(scheme == "never" ? "" : mark, scheme == "first")](
             const Word& word, std::vector<Word>& words) {
    prefix({replaced(word.text, space, mark), word.first}, words);
  };
}

// GPT-2's alphabet: a visible byte of Latin-1 stands for itself, and the others for the characters from 256 on.
void spell_bytes(const Word& word, std::vector<Word>& words) {
  static const auto kAlphabet = [] {
    std::array<std::string, 256> alphabet;
    for (char32_t byte = 0, spare = 256; byte < 256; ++byte) {
      append_char(alphabet[byte], prints_itself(byte) ? byte : spare++);
    }
    return alphabet;
  }();
  words.push_back({"", word.first});
  for (const unsigned char byte : word.text) words.back().text += kAlphabet[byte];
}

}  // namespace

PreTokenizer::PreTokenizer() { add_bert(); }

// Version 2.0 of the file has moved ByteLevel's and Metaspace's work to "piece_normalizer" and "byte_level".
PreTokenizer::PreTokenizer(Settings file, Settings config) {
  // transformers changes a ByteLevel only if it stands alone, and a Metaspace only for these classes.
  const auto whole = member(file, "pre_tokenizer");
  const bool byte_level = whole && text_setting(*whole, "type") == "ByteLevel";
  if (member(config, "add_prefix_space") && (byte_level || is_class(config, {"Llama", "T5"})))
    prefix_space_ = setting<bool>(config, "add_prefix_space");
  if (!byte_level && std::ranges::any_of(steps_of(file, "pre_tokenizer", "pretokenizers"),
                                         [](Settings step) { return text_setting(step, "type") == "ByteLevel"; }))
    prefix_space_.reset();
  if (const auto step = member(file, "piece_normalizer")) add_piece_normalizer(*step);
  for (const Settings step : steps_of(file, "pre_tokenizer", "pretokenizers")) add(step);
  if (setting(setting(file, "model"), "byte_level", false)) steps_.emplace_back(spell_bytes);
}

void PreTokenizer::add_bert() {
  steps_.push_back(splitting(char_pattern(is_space), Delimiter::removed));
  steps_.push_back(splitting(char_pattern(is_punctuation), Delimiter::isolated));
}

void PreTokenizer::add_byte_level(Settings step) {
  if (prefix_space_.value_or(setting<bool>(step, "add_prefix_space"))) steps_.push_back(prefixing(" "));
  if (setting(step, "use_regex", true)) {
    constexpr const char* kWords = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
    steps_.push_back(splitting(regex_pattern(kWords), Delimiter::isolated));
  }
  steps_.emplace_back(spell_bytes);
}

void PreTokenizer::add_metaspace(Settings step) {
  const std::string mark = text_setting(step, "replacement");
  const bool prefixed = prefix_space_.value_or(setting(step, "add_prefix_space", true));
  steps_.push_back(marking_spaces(mark, prefixed ? text_setting(step, "prepend_scheme", "always") : "never"));
  if (setting(step, "split", true)) steps_.push_back(splitting(literal_pattern(mark), Delimiter::with_next));
}

void PreTokenizer::add_piece_normalizer(Settings step) {
  const std::string type = text_setting(step, "type");
  if (type == "PrefixSpace") return steps_.push_back(prefixing(" "));
  if (type != "Metaspace") throw not_implemented("piece normalizer", type);
  const std::string spaces = text_setting(step, "whitespace_match", "only_space");
  const std::string scheme = text_setting(step, "prepend", "always");
  if (spaces == "any_unicode" && scheme == "always") {
    steps_.push_back(splitting(char_pattern(is_space), Delimiter::removed));
    steps_.push_back(marking_spaces(text_setting(step, "replacement"), scheme));
    steps_.emplace_back([](const Word& word, std::vector<Word>& words) {
      if (words.empty()) words.push_back({"", word.first});
      words.back().text += word.text;
    });
  } else if (spaces == "only_space") {
    steps_.push_back(marking_spaces(text_setting(step, "replacement"), scheme));
  } else {
    throw not_implemented("Metaspace", spaces + ", " + scheme);
  }
}

void PreTokenizer::add(Settings step) {
  const std::string type = text_setting(step, "type");
  if (type == "BertPreTokenizer") {
    add_bert();
  } else if (type == "ByteLevel") {
    add_byte_level(step);
  } else if (type == "Metaspace") {
    add_metaspace(step);
  } else if (type == "Whitespace" || type == "WhitespaceSplit") {
    steps_.push_back(splitting(char_pattern(is_space), Delimiter::removed));
    if (type == "Whitespace") steps_.push_back(splitting(char_pattern(is_word), Delimiter::contiguous));
  } else if (type == "Digits") {
    const bool apart = setting(step, "individual_digits", false);
    steps_.push_back(splitting(char_pattern(is_numeric), apart ? Delimiter::isolated : Delimiter::contiguous));
  } else if (type == "Punctuation") {
    steps_.push_back(splitting(char_pattern(is_punctuation), read_delimiter(step)));
  } else if (type == "Split") {
    steps_.push_back(
        splitting(read_pattern(setting(step, "pattern")), read_delimiter(step), setting(step, "invert", false)));
  } else {
    throw not_implemented("pre-tokenizer", type);
  }
}

std::vector<Word> PreTokenizer::split(Word text) const {
  const std::size_t size = text.text.size();
  std::vector<Word> words{std::move(text)};
  for (const Step& step : steps_) {
    std::vector<Word> made;
    for (const Word& word : words) step(word, made);
    words = std::move(made);
    std::size_t total = 0;
    for (const Word& word : words) total += word.text.size();
    check_growth(size, total);
  }
  return words;
}

}  // namespace nndyno::tokenizing
