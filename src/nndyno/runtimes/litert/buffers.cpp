#include "nndyno/runtimes/litert/buffers.h"

#include <utility>

namespace nndyno::runtimes::litert {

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

Buffers::~Buffers() {
  for (c::Buffer* buffer : handles_) {
    if (buffer != nullptr) api_.DestroyTensorBuffer(buffer);
  }
}

void Buffers::allocate(std::size_t index, const TensorInfo& info, std::size_t capacity, c::Requirements* requirements) {
  const c::TensorType type = type_of(info.dtype, info.shape);
  c::Buffer* const buffer =
      requirements != nullptr
          ? api_.CreateManagedTensorBufferFromRequirements.get(environment_, &type, requirements)
          : api_.CreateManagedTensorBuffer.get(environment_, c::kHostMemory, &type, std::max<std::size_t>(capacity, 1));
  if (c::Buffer* const old = std::exchange(handles_[index], buffer)) api_.DestroyTensorBuffer(old);
  capacities_[index] = capacity;
}

}  // namespace nndyno::runtimes::litert
