#pragma once

#include <optional>
#include <string_view>
#include <tuple>

// Lists a struct's members once, for the protocol's codec and for JSON, where each name is the key.
// The functions are templates so that a file pays only for those that it calls: tuples are slow to compile.
#define NNDYNO_FIELDS(...)                                      \
  static constexpr std::string_view kFieldNames = #__VA_ARGS__; \
  template <class Use = nndyno::Tie>                            \
  auto fields(Use use = {}) {                                   \
    return use(__VA_ARGS__);                                    \
  }                                                             \
  template <class Use = nndyno::Tie>                            \
  auto fields(Use use = {}) const {                             \
    return use(__VA_ARGS__);                                    \
  }

// Declares an enum whose values have names, for name_of() and enum_named().
#define NNDYNO_ENUM(Name, ...)     \
  enum class Name { __VA_ARGS__ }; \
  constexpr std::string_view enum_names(Name) { return #__VA_ARGS__; }

namespace nndyno {

struct Tie {
  template <class... Member>
  auto operator()(Member&... members) const {
    return std::tie(members...);
  }
};

template <class T>
concept HasFields = requires { T::kFieldNames; };

template <class T>
concept NamedEnum = requires(T value) { enum_names(value); };

// Item `index` of "a, b, c", or nothing. A trailing underscore lets a keyword be a name, and is dropped.
constexpr std::string_view nth_name(std::string_view names, std::size_t index) {
  for (; index > 0; --index) {
    const auto comma = names.find(',');
    if (comma == std::string_view::npos) return {};
    names.remove_prefix(comma + 2);
  }
  names = names.substr(0, names.find(','));
  if (names.ends_with('_')) names.remove_suffix(1);
  return names;
}

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
  return nth_name(enum_names(value), static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
constexpr std::optional<Enum> enum_named(std::string_view name) {
  for (std::size_t i = 0; !nth_name(enum_names(Enum{}), i).empty(); ++i) {
    if (nth_name(enum_names(Enum{}), i) == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

// Calls visit(name, member) for each member of a struct with NNDYNO_FIELDS.
template <class Struct, class Visit>
void for_each_field(Struct& value, Visit&& visit) {
  value.fields([&](auto&... member) {
    [[maybe_unused]] std::size_t index = 0;
    (visit(nth_name(Struct::kFieldNames, index++), member), ...);
  });
}

}  // namespace nndyno
