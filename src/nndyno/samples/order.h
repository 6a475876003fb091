// The order in which samples are timed, and from whose front a part of them is taken.
#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// What a sample holds, as far as can be told without decoding it.
struct SampleKey {
  std::uint64_t size = 0;
  std::uint32_t hash = 0;

  void add(const SampleKey& other);
  auto operator<=>(const SampleKey&) const = default;
};

SampleKey key_of_bytes(ByteView bytes);
// From its size and its two ends. A file that cannot be read counts as empty.
SampleKey key_of_file(const Path& file);

// Of a language model's text, by its place.
inline SampleKey key_of_window(std::size_t place) { return {.size = place}; }

// A seeded shuffle in which every stretch has small and large samples in their true proportions. It goes by the keys
// alone, so the same samples come in the same order however they are named or stored.
std::vector<std::uint32_t> shuffled_order(std::span<const SampleKey> keys, std::uint64_t seed);

}  // namespace nndyno
