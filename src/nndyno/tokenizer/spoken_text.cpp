#include "nndyno/tokenizer/spoken_text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>

#include "nndyno/core/wording.h"
#include "nndyno/tokenizer/spoken_numbers.h"
#include "nndyno/tokenizer/unicode.h"

namespace nndyno {
namespace tokenizing {
namespace {

// Replaces each match of a regular expression. $1 stands for its first group.
class Rewrite {
 public:
  Rewrite(const std::string& pattern, std::string replacement) : replacement_(std::move(replacement)) {
    int code = 0;
    PCRE2_SIZE offset = 0;
    regex_.reset(pcre2_compile(bytes(pattern), pattern.size(), PCRE2_UTF | PCRE2_UCP, &code, &offset, nullptr),
                 pcre2_code_free);
  }

  std::string of(const std::string& text) const {
    std::string result(text.size() + 64, '\0');
    for (int found = PCRE2_ERROR_NOMEMORY; found == PCRE2_ERROR_NOMEMORY;) {
      PCRE2_SIZE size = result.size();
      found = pcre2_substitute(regex_.get(), bytes(text), text.size(), 0,
                               PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH, nullptr, nullptr,
                               bytes(replacement_), replacement_.size(), reinterpret_cast<PCRE2_UCHAR*>(result.data()),
                               &size);
      require(found >= 0 || found == PCRE2_ERROR_NOMEMORY, "a text cannot be normalised; give --normalizer none");
      result.resize(size);
    }
    return result;
  }

 private:
  static PCRE2_SPTR bytes(const std::string& text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

  std::shared_ptr<pcre2_code> regex_;
  std::string replacement_;
};

using Rewrites = std::vector<Rewrite>;

std::string rewritten(std::string text, const Rewrites& rewrites) {
  for (const Rewrite& rewrite : rewrites) text = rewrite.of(text);
  return text;
}

// From "short=long,short=long".
void add_rewrites(Rewrites& rewrites, std::string_view pairs, const char* before, const char* after, const char* lead,
                  const char* trail) {
  for (const std::string& pair : split(pairs, ',')) {
    const std::vector<std::string> sides = split(pair, '=');
    rewrites.emplace_back(before + sides[0] + after, lead + sides[1] + trail);
  }
}

std::string without_asides(std::string_view text) {
  static const Rewrites kRewrites{
      {R"(([\p{L}])Σ(?!\p{L}))", "$1ς"}, {R"([<\[][^>\]]*+[>\]])", ""}, {R"(\([^)]++\))", ""}};
  return lowercased(rewritten(std::string(text), kRewrites));
}

std::string spelt_out(const std::string& text) {
  static const Rewrites kRewrites = [] {
    Rewrites all{{R"(\b(h?mm|mhm|mmm|uh|um)\b)", ""}, {R"(\s+')", "'"}};
    add_rewrites(all,
                 "won't=will not,can't=can not,let's=let us,ain't=aint,y'all=you all,wanna=want to,gotta=got to,"
                 "gonna=going to,(i'ma|imma)=i am going to,([wc]ould|should)a=$1 have,ma'am=madam",
                 R"(\b)", R"(\b)", "", "");
    add_rewrites(all,
                 "ald=alderman,assoc=associate,asst=assistant,capt=captain,col=colonel,dr=doctor,esq=esquire,"
                 "gen=general,gov=governor,hon=honorable,jr=junior,lt=lieutenant,mr=mister,mrs=missus,pres=president,"
                 "prof=professor,rep=representative,rev=reverend,sen=senator,sr=senior,st=saint",
                 R"(\b)", R"(\b)", "", " ");
    add_rewrites(all,
                 "'d (been|gone|done)=had $1,'s (been|gone|got)=has $1,n't=not,'re=are,'s=is,'d=would,'ll=will,'t=not,"
                 "'ve=have,'m=am",
                 "", R"(\b)", " ", "");
    all.insert(all.end(), {{R"((\d),(\d))", "$1$2"}, {R"(\.([^0-9]|$))", " $1"}});
    return all;
  }();
  return rewritten(text, kRewrites);
}

// The symbols that numbers need stay.
std::string without_accents(const std::string& text) {
  static const Rewrites kRewrites = [] {
    Rewrites all{{R"(\p{Mn})", ""}, {R"((?![.%$¢€£])[\p{M}\p{S}\p{P}])", " "}};
    add_rewrites(all, "œ=oe,ø=o,æ=ae,ß=ss,đð=d,þ=th,ł=l", "[", "]", "", "");
    return all;
  }();
  return rewritten(in_form(text, NormalForm::nfkd), kRewrites);
}

std::vector<std::string> with_halves(const std::vector<std::string>& words) {
  const auto half_at = [&](std::size_t i) {
    return i + 2 < words.size() && words[i] == "and" && words[i + 1] == "a" && words[i + 2] == "half";
  };
  std::vector<std::string> all;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool alone = half_at(i) && (i == 0 || (i >= 3 && half_at(i - 3)));  // Whisper drops it then
    const bool fraction = half_at(i) && !alone && is_number_word(words[i - 1]);
    if (fraction) all.insert(all.end(), {"point", "five"});
    if (!fraction && !alone) all.push_back(words[i]);
    if (fraction || alone) i += 2;
  }
  return all;
}

std::string with_numerals(const std::string& text) {
  static const Rewrites kApart{
      {"([a-z])([0-9])", "$1 $2"}, {"([0-9])([a-z])", "$1 $2"}, {R"(([0-9])\s+(st|nd|rd|th|s)\b)", "$1$2"}};
  static const Rewrites kMoney{{R"(([€£$][0-9]+) (?:and )?¢([0-9])\b)", "$1.0$2"},
                               {R"(([€£$][0-9]+) (?:and )?¢([0-9]{2})\b)", "$1.$2"},
                               {R"([€£$]0.(?|0([0-9])|([0-9]{1,2}))\b)", "¢$1"},
                               {R"(\b1(s?)\b)", "one$1"}};
  const std::string apart = rewritten(join(with_halves(plain_words(text)), " "), kApart);
  return rewritten(join(with_digits(plain_words(apart)), " "), kMoney);
}

}  // namespace
}  // namespace tokenizing

std::vector<std::string> plain_words(std::string_view text) {
  std::vector<std::string> words(1);
  for (std::size_t at = 0; at < text.size();) {
    const char32_t c = next_char(text, at);
    if (!tokenizing::is_space(c)) append_char(words.back(), c);
    if (tokenizing::is_space(c) && !words.back().empty()) words.emplace_back();
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

std::vector<std::string> basic_words(std::string_view text) {
  using namespace tokenizing;
  static const Rewrite kSymbols(R"([\p{M}\p{S}\p{P}])", " ");
  return plain_words(lowercased(kSymbols.of(in_form(without_asides(text), NormalForm::nfkc))));
}

std::vector<std::string> english_words(std::string_view text, const Spellings& spellings) {
  using namespace tokenizing;
  static const Rewrites kStraySymbols{{"[.$¢€£]([^0-9])", " $1"}, {"([^0-9])%", "$1 "}};
  std::vector<std::string> words = plain_words(with_numerals(without_accents(spelt_out(without_asides(text)))));
  for (std::string& word : words) {
    if (const auto spelling = spellings.find(word); spelling != spellings.end()) word = spelling->second;
  }
  return plain_words(rewritten(join(words, " "), kStraySymbols));
}

}  // namespace nndyno
