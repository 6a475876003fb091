#include "nndyno/tokenizer/spoken_numbers.h"

#include <fmt/format.h>

#include <map>

#include "nndyno/core/text.h"

namespace nndyno::tokenizing {
namespace {

using Whole = unsigned __int128;  // a decillion has 34 digits
constexpr std::size_t kMostDigits = 36;

struct NumberWord {
  enum Kind { other, zero, unit, tens, scale, sign, currency, percent, link };
  Kind kind = other;
  int value = 0;     // of a scale, its count of zeros
  std::string mark;  // "th" or "s", which ends the number; or the symbol that the word stands for
};

const NumberWord& number_word(const std::string& word) {
  using enum NumberWord::Kind;
  static const std::map<std::string, NumberWord> kWords = [] {
    std::map<std::string, NumberWord> all;
    const auto name_each = [&](const char* names, const NumberWord& meaning) {
      for (const std::string& name : split(names, ' ')) all[name] = meaning;
    };
    const std::map<int, std::string> irregular{{1, "first"}, {2, "second"}, {3, "third"},
                                               {5, "fifth"}, {8, "eighth"}, {12, "twelfth"}};
    for (int value = 1;
         const std::string& name : split("one two three four five six seven eight nine ten eleven twelve thirteen "
                                         "fourteen fifteen sixteen seventeen eighteen nineteen",
                                         ' ')) {
      const std::string ordinal = irregular.contains(value) ? irregular.at(value) : name + "th";
      all[name] = {unit, value};
      all[name + (value == 6 ? "es" : "s")] = {unit, value, "s"};
      all[ordinal] = {unit, value++, ordinal.substr(ordinal.size() - 2)};
    }
    for (int value = 20; const std::string& stem : split("twent thirt fort fift sixt sevent eight ninet", ' ')) {
      for (const auto& [ending, mark] : {std::pair("y", ""), {"ies", "s"}, {"ieth", "th"}})
        all[stem + ending] = {tens, value, mark};
      value += 10;
    }
    for (int zeros = 0;
         const std::string& name : split("hundred thousand million billion trillion quadrillion quintillion "
                                         "sextillion septillion octillion nonillion decillion",
                                         ' ')) {
      for (const char* mark : {"", "s", "th"}) all[name + mark] = {scale, std::max(zeros, 2), mark};
      zeros += 3;
    }
    all["zeroth"] = {unit, 0, "th"};
    name_each("o oh zero", {zero});
    name_each("minus negative", {sign, 0, "-"});
    name_each("plus positive", {sign, 0, "+"});
    name_each("pound pounds", {currency, 0, "£"});
    name_each("euro euros", {currency, 0, "€"});
    name_each("dollar dollars", {currency, 0, "$"});
    name_each("cent cents", {currency, 0, "¢"});
    name_each("per percent", {percent});
    name_each("and double triple point", {link});
    return all;
  }();
  static const NumberWord kOther;
  const auto found = kWords.find(word);
  return found == kWords.end() ? kOther : found->second;
}

bool is_plain(const std::string& word, NumberWord::Kind kind) {
  return number_word(word).kind == kind && number_word(word).mark.empty();
}

bool all_digits(std::string_view text) { return text.find_first_not_of("0123456789") == std::string_view::npos; }

// "12" or "12.5"
bool is_numeral(std::string_view word) {
  const std::vector<std::string> parts = split(word, '.');
  return !word.empty() && parts.size() <= 2 && !word.ends_with('.') &&
         std::ranges::all_of(parts, [](const std::string& part) { return !part.empty() && all_digits(part); });
}

// Its digits with the point moved so many places to the right. Absent unless that is a whole number.
std::optional<Whole> shifted(const std::string& numeral, std::size_t places) {
  const std::size_t point = std::min(numeral.find('.'), numeral.size());
  std::string fraction = numeral.substr(std::min(point + 1, numeral.size()));
  if (fraction.find_first_not_of('0', places) != std::string::npos) return std::nullopt;
  fraction.resize(places, '0');
  std::string digits = numeral.substr(0, point) + fraction;
  digits.erase(0, digits.find_first_not_of('0'));
  if (numeral == "." || !all_digits(digits) || digits.size() > kMostDigits) return std::nullopt;
  Whole number = 0;
  for (const char digit : digits) number = 10 * number + (digit - '0');
  return number;
}

// A number is either counted up, as in "two hundred and five", or read out digit by digit, as in "two oh five".
class NumberReader {
 public:
  std::vector<std::string> read(const std::vector<std::string>& words) && {
    for (std::size_t i = 0; i < words.size(); ++i) {
      before_ = i > 0 ? words[i - 1] : "";
      after_ = i + 1 < words.size() ? words[i + 1] : "";
      take(words[i]);
      i += std::exchange(took_next_, false) ? 1 : 0;
    }
    end_number();
    return std::move(written_);
  }

 private:
  using enum NumberWord::Kind;

  bool in_number() const { return count_ || !digits_.empty(); }
  std::string so_far() const { return count_ ? fmt::format("{}", *count_) : digits_; }
  void read_out(std::string digits) { std::tie(count_, digits_) = std::pair(std::nullopt, std::move(digits)); }
  void count(Whole number) { std::tie(count_, digits_) = std::pair(number, ""); }
  void append(const std::string& digits) { read_out((count_ == 0 ? "" : so_far()) + digits); }

  void write(const std::string& word) {
    written_.push_back(std::exchange(symbol_, "") + word);
    read_out("");
  }
  void end_number(const std::string& mark = "") {
    if (in_number()) write(so_far() + mark);
  }
  void write_after_number(const std::string& word) {
    end_number();
    write(word);
  }

  void take(const std::string& word) {
    for (const std::string_view symbol : {"", "-", "+", "£", "€", "$", "¢"}) {
      if (word.starts_with(symbol) && is_numeral(word.substr(symbol.size()))) return take_numeral(word, symbol);
    }
    const auto& [kind, value, mark] = number_word(word);
    const bool number_follows = number_word(after_).kind != other || is_numeral(after_);
    if (kind == zero) return append("0");
    if (kind == unit || kind == tens || kind == scale) {
      kind == scale ? multiply(value, !mark.empty()) : add(value, kind);
      if (!mark.empty()) end_number(mark);
    } else if (kind == sign && number_follows) {
      end_number();
      symbol_ = mark;
    } else if (kind == currency && in_number()) {
      symbol_ = mark;
      end_number();
    } else if (kind == percent && in_number() && (word == "percent" || after_ == "cent")) {
      end_number("%");
      took_next_ = word == "per";
    } else if (kind != link || !number_follows || !take_link(word)) {
      write_after_number(word);
    }
  }

  void take_numeral(const std::string& word, std::string_view symbol) {
    if (digits_.ends_with('.')) return append(word);
    end_number();
    if (!symbol.empty()) symbol_ = symbol;
    const std::string numeral = word.substr(symbol.size());
    const std::optional<Whole> whole = shifted(numeral, 0);
    whole ? count(*whole) : read_out(numeral);
  }

  void add(int value, NumberWord::Kind kind) {
    const bool units = kind == unit;
    if (!in_number()) return count(value);
    if (count_ && !(units && is_plain(before_, unit)) && *count_ % (value < 10 ? 10 : 100) == 0)
      return count(*count_ + value);
    std::string digits = so_far();
    if (!count_ && value < 10 && is_plain(before_, tens)) digits.pop_back();
    read_out(digits + std::to_string(value));
  }

  void multiply(int zeros, bool last) {
    const Whole factor = *shifted("1", zeros);
    if (count_ && (*count_ > 0 || last)) return count(*count_ - *count_ % 1000 + *count_ % 1000 * factor);
    const std::optional<Whole> product = in_number() ? shifted(so_far(), zeros) : std::nullopt;
    if (!product) end_number();
    count(product.value_or(factor));
  }

  // Returns whether the word is a part of the number.
  bool take_link(const std::string& word) {
    const bool digit_follows = is_plain(after_, unit) || is_plain(after_, zero);
    if (word == "and") return is_plain(before_, scale);
    if (word == "point") {
      if (digit_follows || is_plain(after_, tens) || is_numeral(after_)) append(".");
      return true;
    }
    if (!digit_follows) return false;
    const std::string digit = std::to_string(number_word(after_).value);
    append(digit + digit + (word == "triple" ? digit : ""));
    return took_next_ = true;
  }

  std::vector<std::string> written_;
  std::string before_;
  std::string after_;
  std::optional<Whole> count_;
  std::string digits_;
  std::string symbol_;  // that goes before the next word to be written
  bool took_next_ = false;
};

}  // namespace

std::vector<std::string> with_digits(const std::vector<std::string>& words) { return NumberReader().read(words); }

bool is_number_word(const std::string& word) {
  using enum NumberWord::Kind;
  return is_plain(word, zero) || is_plain(word, unit) || is_plain(word, tens) || is_plain(word, scale);
}

}  // namespace nndyno::tokenizing
