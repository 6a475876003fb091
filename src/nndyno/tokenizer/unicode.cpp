#include "nndyno/tokenizer/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

namespace nndyno::tokenizing {
namespace {

bool in_categories(char32_t c, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(c);
  return category >= first && category <= last;
}

// utf8proc's own ordering takes quadratic time on a long run of marks.
void order_marks(std::vector<utf8proc_int32_t>& chars) {
  const auto rank = [](utf8proc_int32_t c) { return utf8proc_get_property(c)->combining_class; };
  for (auto run = chars.begin(); run != chars.end();) {
    const auto end = std::find_if(run + 1, chars.end(), [&](utf8proc_int32_t c) { return rank(c) == 0; });
    if (end - run > 1) std::stable_sort(run, end, [&](auto a, auto b) { return rank(a) < rank(b); });
    run = end;
  }
}

}  // namespace

char32_t last_char(std::string_view text) {
  std::size_t at = text.size() - 1;
  while (at > 0 && !begins_char(text[at])) --at;
  return next_char(text, at);
}

bool is_space(char32_t c) {
  return (c >= '\t' && c <= '\r') || c == 0x85 || in_categories(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_control(char32_t c) { return in_categories(c, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO); }

bool is_punctuation(char32_t c) {
  return in_categories(c, UTF8PROC_CATEGORY_PC, c < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

bool is_numeric(char32_t c) { return in_categories(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }
bool is_mark(char32_t c) { return in_categories(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME); }
bool is_nonspacing_mark(char32_t c) { return utf8proc_category(c) == UTF8PROC_CATEGORY_MN; }

bool is_word(char32_t c) {
  const auto within = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  const bool joiner = within(0x200C, 0x200D);
  const bool enclosed_letter =
      within(0x24B6, 0x24E9) || within(0x1F130, 0x1F149) || within(0x1F150, 0x1F169) || within(0x1F170, 0x1F189);
  return in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) || utf8proc_category(c) == UTF8PROC_CATEGORY_PC ||
         joiner || enclosed_letter;
}

std::string_view without_leading_space(std::string_view text) {
  for (std::size_t size = 0; !text.empty() && is_space(next_char(text, size)); size = 0) text.remove_prefix(size);
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_space(last_char(text))) {
    while (!begins_char(text.back())) text.remove_suffix(1);
    text.remove_suffix(1);
  }
  return text;
}

std::string lowercased(std::string_view text) {
  std::string lower;
  for (std::size_t at = 0; at < text.size();) {
    const char32_t c = next_char(text, at);
    append_char(lower, utf8proc_tolower(c));
    if (c == 0x130) append_char(lower, 0x307);  // the one capital whose small form is two characters
  }
  return lower;
}

std::string in_form(std::string_view text, NormalForm form) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  const bool compatible = form == NormalForm::nfkd || form == NormalForm::nfkc;
  const auto apart = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0));
  std::vector<utf8proc_int32_t> chars;
  std::array<utf8proc_int32_t, 32> parts{};  // the most is 18
  for (std::size_t at = 0; at < text.size();) {
    const auto count = utf8proc_decompose_char(next_char(text, at), parts.data(), parts.size(), apart, nullptr);
    chars.insert(chars.end(), parts.begin(), parts.begin() + count);
  }
  order_marks(chars);
  if (form == NormalForm::nfc || form == NormalForm::nfkc) {
    const auto together = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    chars.resize(utf8proc_normalize_utf32(chars.data(), std::ssize(chars), together));
  }
  std::string normal;
  for (const utf8proc_int32_t c : chars) append_char(normal, c);
  return normal;
}

std::size_t grapheme_size(std::string_view text) {
  std::size_t size = 0;
  utf8proc_int32_t state = 0;
  for (char32_t before = next_char(text, size); size < text.size();) {
    std::size_t after = size;
    const char32_t c = next_char(text, after);
    if (utf8proc_grapheme_break_stateful(before, c, &state)) break;
    before = c;
    size = after;
  }
  return size;
}

}  // namespace nndyno::tokenizing
