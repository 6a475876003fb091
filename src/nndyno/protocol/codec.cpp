#include "nndyno/protocol/codec.h"

namespace nndyno::protocol {

void append(Bytes& out, const void* data, std::size_t size) {
  const auto* first = static_cast<const std::byte*>(data);
  out.insert(out.end(), first, first + size);
}

void take(ByteView& in, void* data, std::size_t size) {
  if (size > in.size()) throw malformed();
  if (size > 0) std::memcpy(data, in.data(), size);
  in = in.subspan(size);
}

}  // namespace nndyno::protocol
