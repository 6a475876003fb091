#include "nndyno/samples/order.h"

#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>

namespace nndyno {

void SampleKey::add(const SampleKey& other) {
  size += other.size;
  hash = hash * 31 + other.hash;
}

SampleKey key_of_bytes(ByteView bytes) {
  return {bytes.size(),
          static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()))};
}

SampleKey key_of_file(const Path& file) {
  constexpr std::uintmax_t kEnd = 4096;
  std::error_code unreadable;
  const std::uintmax_t size = std::filesystem::file_size(file, unreadable);
  if (unreadable) return {};
  const auto part = static_cast<std::streamsize>(std::min(size, kEnd));
  std::string ends(2 * part, 0);
  std::ifstream in(file, std::ios::binary);
  in.read(ends.data(), part).seekg(-part, std::ios::end).read(ends.data() + part, part);
  return {size, key_of_bytes(std::as_bytes(std::span(ends))).hash};
}

std::vector<std::uint32_t> shuffled_order(std::span<const SampleKey> keys, std::uint64_t seed) {
  // Its multiples, taken round a circle, leave no large gap however few of them there are.
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::mt19937_64 random(seed);
  const std::uint64_t start = random();
  const std::uint64_t scramble = random() | 1;
  std::vector<std::uint32_t> by_size(keys.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::vector<std::uint32_t> places = by_size;
  std::ranges::stable_sort(by_size, {},
                           [&](std::uint32_t i) { return std::pair(keys[i].size, keys[i].hash * scramble); });
  std::ranges::sort(places, {}, [&](std::uint32_t place) { return start + place * kGoldenRatio; });
  std::vector<std::uint32_t> order(keys.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[places[i]] = by_size[i];
  return order;
}

}  // namespace nndyno
