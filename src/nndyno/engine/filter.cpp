#include "nndyno/engine/filter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <memory>

#include "nndyno/core/wording.h"

namespace nndyno {
namespace {

std::string pcre_message(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

}  // namespace

Filter filter_of(const std::optional<std::string>& pattern) {
  constexpr auto kLikeEcmaScript = PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_DOLLAR_ENDONLY;
  const std::string text = pattern.value_or("");
  require(text.size() <= 4096, "a regular expression has at most 4096 characters");
  const std::shared_ptr<pcre2_compile_context> context(pcre2_compile_context_create(nullptr),
                                                       pcre2_compile_context_free);
  pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_PYTHON_OCTAL);  // or \42 would be a character
  int code = 0;
  PCRE2_SIZE offset = 0;
  const std::shared_ptr<pcre2_code> regex(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                                        kLikeEcmaScript, &code, &offset, context.get()),
                                          pcre2_code_free);
  if (!regex) throw bad_input("'" + text + "' is not a regular expression: " + pcre_message(code));
  std::uint32_t references = 0;
  pcre2_pattern_info(regex.get(), PCRE2_INFO_BACKREFMAX, &references);
  require(references == 0, "'" + text + "' has a back-reference; write out what it stands for");

  // PCRE2's usual matcher backtracks, which can take exponential time. This one does not.
  return [regex, text](const std::string& name) {
    const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    std::array<int, 1 << 14> states{};
    const int found = pcre2_dfa_match(regex.get(), reinterpret_cast<PCRE2_SPTR>(name.data()), name.size(), 0,
                                      PCRE2_DFA_SHORTEST, match.get(), nullptr, states.data(), states.size());
    if (found < PCRE2_ERROR_NOMATCH) throw bad_input("'" + text + "' is too complex: " + pcre_message(found));
    return found != PCRE2_ERROR_NOMATCH;
  };
}

std::string pattern_for(std::string_view name) {
  std::string pattern = "^";
  for (const char c : name) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern + "$";
}

}  // namespace nndyno
