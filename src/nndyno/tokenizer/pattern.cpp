#include "nndyno/tokenizer/pattern.h"

#define ONIG_ESCAPE_UCHAR_COLLISION
#define ONIG_ESCAPE_REGEX_T_COLLISION
#include <oniguruma.h>

#include <array>
#include <memory>
#include <mutex>

#include "nndyno/tokenizer/unicode.h"

namespace nndyno::tokenizing {
namespace {

class Cover {
 public:
  void add_match(std::size_t begin, std::size_t end) {
    if (begin > covered()) spans_.push_back({covered(), begin, false});
    spans_.push_back({begin, end, true});
  }

  std::vector<TextSpan> up_to(std::size_t size) {
    if (size > covered()) spans_.push_back({covered(), size, false});
    return std::move(spans_);
  }

  bool ends_at(std::size_t at) const { return !spans_.empty() && covered() == at; }

 private:
  std::size_t covered() const { return spans_.empty() ? 0 : spans_.back().end; }

  std::vector<TextSpan> spans_;
};

Error regex_error(int code, OnigErrorInfo* info = nullptr) {
  std::array<OnigUChar, ONIG_MAX_ERROR_MESSAGE_LEN> message{};
  onig_error_code_to_str(message.data(), code, info);
  return bad_input("the tokeniser's regular expression fails: " + std::string(reinterpret_cast<char*>(message.data())));
}

std::vector<TextSpan> regex_matches(OnigRegex regex, std::string_view text) {
  const std::unique_ptr<OnigRegion, void (*)(OnigRegion*)> region(onig_region_new(),
                                                                  [](OnigRegion* own) { onig_region_free(own, 1); });
  const std::unique_ptr<OnigMatchParam, void (*)(OnigMatchParam*)> limits(onig_new_match_param(),
                                                                          onig_free_match_param);
  // So that a pattern that backtracks without end is an error.
  const std::size_t retries = 100'000 + 32 * text.size();
  onig_set_retry_limit_in_match_of_match_param(limits.get(), retries);
  onig_set_retry_limit_in_search_of_match_param(limits.get(), retries);

  const auto* first = reinterpret_cast<const OnigUChar*>(text.data());
  const auto* last = first + text.size();
  Cover cover;
  for (std::size_t at = 0; !text.empty();) {
    const int found =
        onig_search_with_param(regex, first, last, first + at, last, region.get(), ONIG_OPTION_NONE, limits.get());
    if (found == ONIG_MISMATCH) break;
    if (found < 0) throw regex_error(found);
    const std::size_t begin = std::max<std::size_t>(region->beg[0], at);
    const std::size_t end = std::max<std::size_t>(region->end[0], begin);
    if (!cover.ends_at(end)) {
      cover.add_match(begin, end);
      at = end;
    } else if (at < text.size()) {  // an empty match does not count right after another match
      next_char(text, at);
    } else {
      break;
    }
  }
  return cover.up_to(text.size());
}

Pattern compiled_pattern(std::string_view source, OnigSyntaxType* syntax) {
  require(source.size() <= 4096, "a pattern is longer than 4,096 bytes");
  static std::once_flag once;
  std::call_once(once, [] {
    OnigEncoding utf8 = ONIG_ENCODING_UTF8;
    onig_initialize(&utf8, 1);
  });
  const auto* first = reinterpret_cast<const OnigUChar*>(source.data());
  OnigRegex made = nullptr;
  OnigErrorInfo info{};
  const int code = onig_new(&made, first, first + source.size(), ONIG_OPTION_NONE, ONIG_ENCODING_UTF8, syntax, &info);
  if (code != ONIG_NORMAL) throw regex_error(code, &info);
  const std::shared_ptr<OnigRegexType> regex(made, onig_free);
  return [regex](std::string_view text) { return regex_matches(regex.get(), text); };
}

}  // namespace

Pattern char_pattern(std::function<bool(char32_t)> is_match) {
  return [is_match = std::move(is_match)](std::string_view text) {
    Cover cover;
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t begin = at;
      if (is_match(next_char(text, at))) cover.add_match(begin, at);
    }
    return cover.up_to(text.size());
  };
}

Pattern literal_pattern(std::string_view literal) {
  if (literal.empty() || literal.size() > 4096) return compiled_pattern(literal, ONIG_SYNTAX_ASIS);
  return [literal = std::string(literal)](std::string_view text) {
    Cover cover;
    for (std::size_t at = 0; (at = text.find(literal, at)) != std::string_view::npos; at += literal.size()) {
      cover.add_match(at, at + literal.size());
    }
    return cover.up_to(text.size());
  };
}

Pattern regex_pattern(std::string_view regex) { return compiled_pattern(regex, ONIG_SYNTAX_ONIGURUMA); }

Pattern read_pattern(Settings pattern) {
  if (member(pattern, "String")) return literal_pattern(text_setting(pattern, "String"));
  const Settings regex = setting(pattern, "Regex");
  if (regex.is_string()) return regex_pattern(text_setting(pattern, "Regex"));
  const std::string syntax = text_setting(regex, "syntax");
  if (syntax == "oniguruma") return regex_pattern(text_setting(regex, "pattern"));
  if (syntax == "fancy_regex") return compiled_pattern(text_setting(regex, "pattern"), ONIG_SYNTAX_PERL_NG);
  throw not_implemented("syntax", syntax);
}

std::string replaced(std::string_view text, const Pattern& pattern, std::string_view content) {
  std::string result;
  for (const TextSpan& span : pattern(text)) {
    result += span.matched ? content : text.substr(span.begin, span.end - span.begin);
    check_growth(text.size(), result.size());
  }
  return result;
}

}  // namespace nndyno::tokenizing
