#pragma once

#include "nndyno/protocol/codec.h"
#include "nndyno/protocol/messages.h"

namespace nndyno::protocol {

// What a worker's frame holds. The type of a host's frame is its request's place in Requests.
enum class Answer : std::uint32_t { reply, failure, last_words };

struct FrameHeader {
  static constexpr std::uint32_t kMagic = 0x59444e4e;  // "NNDY"
  static constexpr std::uint64_t kMostBytes = 1ULL << 34;

  std::uint32_t magic = kMagic;
  std::uint32_t type = 0;
  std::uint64_t size = 0;

  bool valid() const { return magic == kMagic && size <= kMostBytes; }
};

template <class Type, class Message>
Bytes frame(Type type, const Message& message) {
  Bytes bytes(sizeof(FrameHeader));
  encode(bytes, message);
  const FrameHeader header{.type = static_cast<std::uint32_t>(type), .size = bytes.size() - sizeof(FrameHeader)};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

template <class Request, std::uint32_t Index = 0>
constexpr std::uint32_t request_type() {
  if constexpr (std::is_same_v<Request, std::tuple_element_t<Index, Requests>>) {
    return Index;
  } else {
    return request_type<Request, Index + 1>();
  }
}

}  // namespace nndyno::protocol
