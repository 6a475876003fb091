// JSON for any struct with NNDYNO_FIELDS. It is slow to compile: include it from few files, and from no header.
#pragma once

#include <nlohmann/json.hpp>

#include <limits>
#include <map>
#include <utility>

#include "nndyno/core/runtime.h"
#include "nndyno/os/file.h"

namespace nndyno {

using Json = nlohmann::ordered_json;

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <class T>
concept JsonScalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

// An absent member has no key. A number that is not finite becomes null.
template <class T>
Json to_json_value(const T& value) {
  if constexpr (JsonScalar<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, Duration>) {
    return value.count();
  } else if constexpr (NamedEnum<T>) {
    return name_of(value);
  } else if constexpr (Optional<T>) {
    return value ? to_json_value(*value) : Json();
  } else if constexpr (HasFields<T>) {
    Json object = Json::object();
    for_each_field(value, [&](std::string_view key, const auto& member) {
      if (Json json = to_json_value(member); !json.is_null()) object[std::string(key)] = std::move(json);
    });
    return object;
  } else if constexpr (requires { typename T::mapped_type; }) {
    Json object = Json::object();
    for (const auto& [key, item] : value) object[key] = to_json_value(item);
    return object;
  } else {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(to_json_value<typename T::value_type>(item));
    return array;
  }
}

// Throws bad_input unless the value is of the kind expected.
void expect_json(bool fits, const Json& json, std::string_view expected);

// Rethrows with the key or index at which the error lies.
[[noreturn]] void throw_at(std::string_view key, const Error& error);

template <class T>
void from_json_value(const Json& json, T& value);

template <class T>
void from_json_at(std::string_view key, const Json& json, T& value) {
  try {
    from_json_value(json, value);
  } catch (const Error& error) {
    throw_at(key, error);
  }
}

// Keys that are missing keep their defaults, and keys that we do not know are passed over.
template <class T>
void from_json_value(const Json& json, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    expect_json(json.is_number() || json.is_null(), json, "a number");
    value = json.is_null() ? std::numeric_limits<T>::quiet_NaN() : json.get<T>();
  } else if constexpr (std::is_same_v<T, bool>) {
    expect_json(json.is_boolean(), json, "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, Duration>) {
    expect_json(json.is_number_integer(), json, "a whole number");
    using Number = std::conditional_t<std::is_integral_v<T>, T, std::int64_t>;
    expect_json(json.is_number_unsigned() ? std::in_range<Number>(json.get<std::uint64_t>())
                                          : std::in_range<Number>(json.get<std::int64_t>()),
                json, "a number within range");
    value = static_cast<T>(json.get<Number>());
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect_json(json.is_string(), json, "text");
    value = json.get<std::string>();
  } else if constexpr (NamedEnum<T>) {
    const auto named = json.is_string() ? enum_named<T>(json.get<std::string>()) : std::nullopt;
    expect_json(named.has_value(), json, "one of " + std::string(enum_names(value)));
    value = *named;
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) from_json_value(json, value.emplace());
  } else if constexpr (HasFields<T>) {
    expect_json(json.is_object(), json, "an object");
    for_each_field(value, [&](std::string_view key, auto& member) {
      if (const auto found = json.find(std::string(key)); found != json.end()) from_json_at(key, *found, member);
    });
  } else if constexpr (requires { typename T::mapped_type; }) {
    expect_json(json.is_object(), json, "an object");
    for (auto item = json.begin(); item != json.end(); ++item) from_json_at(item.key(), *item, value[item.key()]);
  } else {
    expect_json(json.is_array(), json, "a list");
    value.clear();
    for (const Json& item : json) {
      const std::string index = std::to_string(value.size());
      from_json_at(index, item, value.emplace_back());
    }
  }
}

// Indented, with each list of numbers on one line. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json);
std::string compact_json(const Json& json);

// Within the limits in docs/limits.md. Errors name the file.
Json read_json(const Path& file);

}  // namespace nndyno
