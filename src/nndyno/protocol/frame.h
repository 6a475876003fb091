#pragma once

#include "nndyno/protocol/codec.h"
#include "nndyno/protocol/messages.h"

namespace nndyno::protocol {

// What a worker's frame holds. The type of a host's frame is its request's place in Requests.
// `progress` holds nothing: a call to the runtime has ended, and the request goes on.
enum class Answer : std::uint32_t { reply, failure, crash_report, progress };

// A worker that is getting on with a request says so this often, between its calls.
inline constexpr Duration kProgressPeriod = std::chrono::milliseconds(50);

struct FrameHeader {
  static constexpr std::uint32_t kMagic = 0x59444e4e;  // "NNDY"
  static constexpr std::uint64_t kMostBytes = 1ULL << 34;

  std::uint32_t magic = kMagic;
  std::uint32_t type = 0;
  std::uint64_t size = 0;

  bool valid() const { return magic == kMagic && size <= kMostBytes; }

  // The room to make once this much of the payload has come. A stated size is not trusted with memory.
  std::size_t room_after(std::size_t received) const {
    constexpr std::size_t kTrusted = 1 << 20;
    std::size_t room = size;
    while (room / 8 > std::max(received, kTrusted)) room /= 8;
    return room;
  }
};

// Lengthens a payload that is still coming, and gives the new part.
inline std::span<std::byte> more_room(const FrameHeader& header, Bytes& payload) {
  const std::size_t received = payload.size();
  payload.resize(header.room_after(received));
  return std::span(payload).subspan(received);
}

struct ByteCount {
  std::size_t size = 0;
  friend void append(ByteCount& out, const void* /*data*/, std::size_t more) { out.size += more; }
};

template <class Type, class Message>
Bytes frame(Type type, const Message& message) {
  ByteCount count;
  encode(count, message);  // growing would copy each large tensor again
  Bytes bytes;
  bytes.reserve(sizeof(FrameHeader) + count.size);
  bytes.resize(sizeof(FrameHeader));
  encode(bytes, message);
  const FrameHeader header{.type = static_cast<std::uint32_t>(type), .size = bytes.size() - sizeof(FrameHeader)};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

// The same frame in parts, of which the large ones stay in the message, so that a tensor is not copied to be sent.
class FrameParts {
 public:
  template <class Type, class Message>
  FrameParts(Type type, const Message& message) : copied_(1, Bytes(sizeof(FrameHeader))) {
    encode(*this, message);
    const FrameHeader header{.type = static_cast<std::uint32_t>(type), .size = size_};
    std::memcpy(copied_.front().data(), &header, sizeof header);
  }

  std::vector<ByteView> parts() const {
    std::vector<ByteView> all{copied_.front()};
    for (std::size_t i = 0; i < borrowed_.size(); ++i) all.insert(all.end(), {borrowed_[i], copied_[i + 1]});
    return all;
  }

  friend void append(FrameParts& out, const void* data, std::size_t size) {
    constexpr std::size_t kLarge = 1 << 20;
    out.size_ += size;
    if (size < kLarge) return protocol::append(out.copied_.back(), data, size);
    out.borrowed_.emplace_back(static_cast<const std::byte*>(data), size);
    out.copied_.emplace_back();
  }

 private:
  std::vector<Bytes> copied_;  // before, between and after the borrowed parts
  std::vector<ByteView> borrowed_;
  std::uint64_t size_ = 0;
};

template <class Request, class List = Requests, std::uint32_t Index = 0>
constexpr std::uint32_t request_type() {
  if constexpr (std::is_same_v<Request, std::tuple_element_t<Index, List>>) {
    return Index;
  } else {
    return request_type<Request, List, Index + 1>();
  }
}

// Decodes the request that has this place in the list, and calls visit(request).
template <class List, std::uint32_t Index = 0, class Visit>
void visit_request(std::uint32_t type, ByteView payload, const Visit& visit) {
  if constexpr (Index == std::tuple_size_v<List>) {
    throw malformed();
  } else if (type == Index) {
    visit(decode_whole<std::tuple_element_t<Index, List>>(payload));
  } else {
    visit_request<List, Index + 1>(type, payload, visit);
  }
}

}  // namespace nndyno::protocol
