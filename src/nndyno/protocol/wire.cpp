#include "nndyno/protocol/wire.h"

#include <cerrno>
#include <utility>

namespace nndyno::protocol {

FrameHeader Frame::header() const {
  FrameHeader header;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

Wire::Wire(int in, int out) : in_(in), out_(out) {
  for (const int fd : {in, out}) set_nonblocking(fd);
}

void Wire::send(Bytes frame) {
  backlog_ += frame.size();
  unsent_.push_back(std::move(frame));
  flush();
}

void Wire::flush() {
  while (!unsent_.empty()) {
    const ByteView rest = ByteView(unsent_.front()).subspan(written_);
    // When the other end is gone the bytes are dropped, and reading tells why.
    const std::size_t done = write_available(out_, rest).value_or(rest.size());
    if (done == 0) return;
    backlog_ -= done;
    written_ = done < rest.size() ? written_ + done : 0;
    if (done == rest.size()) unsent_.pop_front();
  }
}

std::optional<Frame> Wire::receive() {
  while (!closed_) {
    const auto size = read_available(in_, std::span(coming_.bytes).subspan(filled_));
    closed_ = !size;
    if (closed_ || *size == 0) break;
    last_heard_ = Clock::now();
    filled_ += *size;
    if (filled_ == coming_.bytes.size()) {
      closed_ = !coming_.header().valid();
      if (!closed_) coming_.bytes.resize(sizeof(FrameHeader) + coming_.header().room_after(coming_.payload().size()));
    }
    if (filled_ < coming_.bytes.size()) continue;
    filled_ = 0;
    return std::exchange(coming_, {Bytes(sizeof(FrameHeader))});
  }
  return std::nullopt;
}

void Wire::watch(std::vector<Awaited>& watched) const {
  watched.push_back({in_});
  if (backlog_ > 0) watched.push_back({out_, true});
}

}  // namespace nndyno::protocol
