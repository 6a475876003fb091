#include "nndyno/protocol/wire.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace nndyno::protocol {

FrameHeader Frame::header() const {
  FrameHeader header;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

Wire::Wire(int in, int out) : in_(in), out_(out) {
  for (const int fd : {in, out}) ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK);
}

void Wire::send(Bytes frame) {
  backlog_ += frame.size();
  unsent_.push_back(std::move(frame));
  flush();
}

void Wire::flush() {
  while (!unsent_.empty()) {
    const ByteView rest = ByteView(unsent_.front()).subspan(written_);
    ssize_t size = ::send(out_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (size < 0 && errno == ENOTSOCK) size = ::write(out_, rest.data(), rest.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    // When the other end is gone the bytes are dropped, and reading tells why.
    const std::size_t done = size < 0 ? rest.size() : size;
    backlog_ -= done;
    written_ = done < rest.size() ? written_ + done : 0;
    if (done == rest.size()) unsent_.pop_front();
  }
}

std::optional<Frame> Wire::receive() {
  while (!closed_) {
    const ssize_t size = ::read(in_, coming_.bytes.data() + filled_, coming_.bytes.size() - filled_);
    if (size <= 0) {
      closed_ = size == 0 || (errno != EAGAIN && errno != EINTR);
      break;
    }
    last_heard_ = Clock::now();
    filled_ += size;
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

void Wire::watch(std::vector<pollfd>& watched) const {
  watched.push_back({in_, POLLIN, 0});
  if (backlog_ > 0) watched.push_back({out_, POLLOUT, 0});
}

}  // namespace nndyno::protocol
