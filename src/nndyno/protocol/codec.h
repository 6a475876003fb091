// Messages as bytes: members in order, numbers little-endian, a count before each string and list.
#pragma once

#include <bit>
#include <cstring>
#include <map>
#include <type_traits>

#include "nndyno/core/error.h"
#include "nndyno/core/runtime.h"
#include "nndyno/core/tensor.h"

namespace nndyno::protocol {

static_assert(std::endian::native == std::endian::little);

// Copied as they lie in memory. Not bool and the named enums, for which some bytes are no value.
template <class T>
concept Plain = (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) || std::is_same_v<T, std::byte> ||
                std::is_same_v<T, Duration>;

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

inline Error malformed() { return {ErrorKind::failed, "a malformed message passed between nndyno and its worker"}; }

void append(Bytes& out, const void* data, std::size_t size);
void take(ByteView& in, void* data, std::size_t size);

template <class Out, class T>
void encode(Out& out, const T& value) {
  if constexpr (Plain<T>) {
    append(out, &value, sizeof value);
  } else if constexpr (std::is_same_v<T, bool> || NamedEnum<T>) {
    encode(out, static_cast<std::uint8_t>(value));
  } else if constexpr (HasFields<T>) {
    for_each_field(value, [&](std::string_view, const auto& member) { encode(out, member); });
  } else if constexpr (kIs<T, std::optional>) {
    encode(out, value.has_value());
    if (value) encode(out, *value);
  } else if constexpr (kIs<T, std::pair>) {
    encode(out, value.first);
    encode(out, value.second);
  } else {
    encode(out, static_cast<std::uint64_t>(value.size()));
    if constexpr (Plain<typename T::value_type>) {
      append(out, value.data(), value.size() * sizeof(typename T::value_type));
    } else {
      for (const auto& item : value) encode(out, item);
    }
  }
}

template <class T>
T decode(ByteView& in) {
  T value{};
  if constexpr (Plain<T>) {
    take(in, &value, sizeof value);
  } else if constexpr (std::is_same_v<T, bool>) {
    value = decode<std::uint8_t>(in) != 0;
  } else if constexpr (NamedEnum<T>) {
    value = static_cast<T>(decode<std::uint8_t>(in));
    if (name_of(value).empty()) throw malformed();
  } else if constexpr (HasFields<T>) {
    for_each_field(value, [&]<class Member>(std::string_view, Member& member) { member = decode<Member>(in); });
  } else if constexpr (kIs<T, std::optional>) {
    if (decode<bool>(in)) value = decode<typename T::value_type>(in);
  } else {
    using Item = typename T::value_type;
    const auto count = decode<std::uint64_t>(in);
    if (count > in.size() / (Plain<Item> ? sizeof(Item) : 1)) throw malformed();
    if constexpr (std::is_same_v<T, Bytes>) {  // which may be large, and need not be zeroed first
      value.assign(in.data(), in.data() + count);
      in = in.subspan(count);
    } else if constexpr (Plain<Item>) {
      value.resize(count);
      take(in, value.data(), count * sizeof(Item));
    } else if constexpr (kIs<T, std::map>) {
      for (std::uint64_t i = 0; i < count; ++i) {
        auto key = decode<typename T::key_type>(in);
        value[std::move(key)] = decode<typename T::mapped_type>(in);
      }
    } else {
      for (std::uint64_t i = 0; i < count; ++i) value.push_back(decode<Item>(in));
    }
  }
  return value;
}

template <class T>
T decode_whole(ByteView in) {
  T value = decode<T>(in);
  if (!in.empty()) throw malformed();
  return value;
}

}  // namespace nndyno::protocol
