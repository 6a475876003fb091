#include "nndyno/runtimes/common/tflite_format.h"

#include <algorithm>

#include "nndyno/core/error.h"

namespace nndyno::runtimes {

Bytes to_tflite_strings(ByteView packed) {
  const auto strings = unpack_strings(packed);
  std::vector<std::int32_t> header{static_cast<std::int32_t>(strings.size()),
                                   static_cast<std::int32_t>((strings.size() + 2) * sizeof(std::int32_t))};
  for (const std::string& text : strings) header.push_back(header.back() + static_cast<std::int32_t>(text.size()));
  Bytes stored(header.back());
  auto end = std::ranges::copy(std::as_bytes(std::span(header)), stored.begin()).out;
  for (const std::string& text : strings) end = std::ranges::copy(std::as_bytes(std::span(text)), end).out;
  return stored;
}

Bytes from_tflite_strings(ByteView stored) {
  const std::span header(reinterpret_cast<const std::uint32_t*>(stored.data()), stored.size() / sizeof(std::uint32_t));
  const std::string_view text(reinterpret_cast<const char*>(stored.data()), stored.size());
  if (header.empty() || std::size_t{header[0]} + 2 > header.size()) throw Error(ErrorKind::failed, "malformed strings");
  std::vector<std::string> strings;
  for (std::size_t i = 1; i <= header[0]; ++i) strings.emplace_back(text.substr(header[i], header[i + 1] - header[i]));
  return pack_strings(strings);
}

}  // namespace nndyno::runtimes
