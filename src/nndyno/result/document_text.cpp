#include "nndyno/result/document_text.h"

#include <fmt/compile.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "nndyno/result/json.h"

namespace nndyno {
namespace {

template <class T>
concept MayBeAbsent = std::is_same_v<T, std::optional<typename T::value_type>>;

template <class T>
concept Keyed = requires { typename T::mapped_type; };

template <class T>
concept Flat = std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, Duration> || NamedEnum<T>;

// for_each_field() would parse them again for each value.
template <class T>
const std::vector<std::string_view>& keys_of(const T& value) {
  static const std::vector<std::string_view> keys = [&] {
    std::vector<std::string_view> all;
    for_each_field(value, [&](std::string_view key, const auto&) { all.push_back(key); });
    return all;
  }();
  return keys;
}

class DocumentWriter {
 public:
  explicit DocumentWriter(bool indented) : indented_(indented) {}

  template <class T>
  void write(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      text += value ? "true" : "false";
    } else if constexpr (std::is_floating_point_v<T>) {
      write_real(value);
    } else if constexpr (std::is_integral_v<T>) {
      const fmt::format_int digits(value);
      text.append(digits.data(), digits.size());
    } else if constexpr (std::is_same_v<T, Duration>) {
      write(value.count());
    } else if constexpr (std::is_same_v<T, std::string>) {
      write_string(value);
    } else if constexpr (NamedEnum<T>) {
      write_string(name_of(value));
    } else if constexpr (MayBeAbsent<T>) {
      value ? write(*value) : void(text += "null");
    } else if constexpr (HasFields<T>) {
      open('{');
      value.fields(
          [&, key = keys_of(value).begin()](const auto&... member) mutable { (write_member(*key++, member), ...); });
      if constexpr (std::is_same_v<T, Result> || std::is_same_v<T, Document>) write_nulls(value);
      close('}');
    } else if constexpr (Keyed<T>) {
      open('{');
      for (const auto& [key, item] : value) write_member(key, item);
      close('}');
    } else {
      const bool indented = std::exchange(indented_, indented_ && !Flat<typename T::value_type>);
      open('[');
      for (const typename T::value_type& item : value) {
        begin_item();
        write(item);
      }
      close(']');
      indented_ = indented;
    }
  }

  std::string text;

 private:
  template <class T>
  void write_member(std::string_view key, const T& member) {
    if constexpr (MayBeAbsent<T>) {
      if (member) write_member(key, *member);
    } else {
      begin_member(key);
      write(member);
    }
  }

  void begin_member(std::string_view key) {
    begin_item();
    write_string(key);
    text += indented_ ? ": " : ":";
  }

  void write_null_unless(bool present, std::string_view key) {
    if (present || !indented_) return;
    begin_member(key);
    text += "null";
  }

  void write_nulls(const Result& result) {
    write_null_unless(result.latency.has_value(), "latency");
    write_null_unless(result.comparison.has_value(), "comparison");
    write_null_unless(result.metrics.has_value(), "metrics");
    write_null_unless(result.culprit.has_value(), "culprit");
  }

  void write_nulls(const Document& document) { write_null_unless(!document.search || document.choice, "choice"); }

  // With a point even if it is whole, so that Python reads a float.
  void write_real(double value) {
    std::array<char, 32> digits{};
    const std::string_view number(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
    text += std::isfinite(value) ? number : "null";
    if (std::isfinite(value) && std::ranges::none_of(number, [](char c) { return c == '.' || c == 'e'; })) text += ".0";
  }

  void write_string(std::string_view value) {
    if (std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
      text.append(1, '"').append(value) += '"';
    } else {
      text += json_string(std::string(value));
    }
  }

  void open(char bracket) {
    text += bracket;
    ++depth_;
    empty_ = true;
  }

  void begin_item() {
    if (!std::exchange(empty_, false)) text += ',';
    if (indented_) text.append(1, '\n').append(2 * depth_, ' ');
  }

  void close(char bracket) {
    --depth_;
    if (!std::exchange(empty_, false) && indented_) text.append(1, '\n').append(2 * depth_, ' ');
    text += bracket;
  }

  bool indented_;
  bool empty_ = true;  // the object or the list that is open
  std::size_t depth_ = 0;
};

template <class T>
bool read_plain(simdjson::dom::element json, T& value);

template <class T>
bool read_members(simdjson::dom::object object, T& value) {
  const std::vector<std::string_view>& keys = keys_of(value);
  std::uint64_t seen = 0;
  static_assert(std::tuple_size_v<decltype(value.fields())> <= 64);
  for (const simdjson::dom::key_value_pair field : object) {
    const std::size_t place = std::ranges::find(keys, field.key) - keys.begin();
    if (place == keys.size() || (seen >> place & 1) != 0) return false;
    seen |= std::uint64_t{1} << place;
    const auto read_its_own = [&, i = std::size_t{0}](auto&... member) mutable {
      return ((i++ == place && read_plain(field.value, member)) || ...);
    };
    if (!value.fields(read_its_own)) return false;
  }
  return true;
}

template <class T>
bool read_plain(simdjson::dom::element json, T& value) {
  constexpr std::size_t kMostKeys = 10'000;
  constexpr auto kRead = simdjson::SUCCESS;
  if constexpr (std::is_same_v<T, bool>) {
    return json.get(value) == kRead;
  } else if constexpr (std::is_floating_point_v<T>) {
    double number = NAN;
    const bool read = json.is_null() || json.get(number) == kRead;
    value = static_cast<T>(number);
    return read;
  } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, Duration>) {
    std::int64_t number = 0;
    const bool read = json.get(number) == kRead;
    value = static_cast<T>(number);
    return read && std::in_range<std::conditional_t<std::is_integral_v<T>, T, std::int64_t>>(number);
  } else if constexpr (std::is_same_v<T, std::string>) {
    std::string_view text;
    if (json.get(text) != kRead) return false;
    value = text;
    return true;
  } else if constexpr (NamedEnum<T>) {
    std::string_view name;
    const auto named = json.get(name) == kRead ? enum_named<T>(name) : std::nullopt;
    if (named) value = *named;
    return named.has_value();
  } else if constexpr (MayBeAbsent<T>) {
    return json.is_null() || read_plain(json, value.emplace());
  } else if constexpr (HasFields<T>) {
    simdjson::dom::object object;
    return json.get(object) == kRead && read_members(object, value);
  } else if constexpr (Keyed<T>) {
    simdjson::dom::object object;
    if (json.get(object) != kRead || object.size() > kMostKeys) return false;
    for (const simdjson::dom::key_value_pair field : object) {
      const auto [place, fresh] = value.try_emplace(std::string(field.key));
      if (!fresh || !read_plain(field.value, place->second)) return false;
    }
    return true;
  } else {
    simdjson::dom::array array;
    if (json.get(array) != kRead) return false;
    value.clear();
    for (const simdjson::dom::element item : array) {
      if (!read_plain(item, value.emplace_back())) return false;
    }
    return true;
  }
}

}  // namespace

std::string document_text(const Document& document, bool indented) {
  DocumentWriter writer(indented);
  constexpr std::size_t kForAResult = 64 << 10;  // room that is never used costs nothing, and growing does
  writer.text.reserve(std::min<std::size_t>(document.results.size(), 2048) * kForAResult);
  writer.write(document);
  if (indented) writer.text += '\n';
  return std::move(writer.text);
}

std::optional<Document> read_plain_document(std::string_view text) {
  simdjson::dom::parser parser;
  simdjson::dom::element json;
  Document document{.schema = 0};
  const bool read = parser.parse(text.data(), text.size()).get(json) == simdjson::SUCCESS &&
                    json["results"].is_array() && read_plain(json, document);
  return read && document.schema == Document::kSchema ? std::optional(std::move(document)) : std::nullopt;
}

}  // namespace nndyno
