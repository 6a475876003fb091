#pragma once

#include <deque>

#include "nndyno/os/streams.h"
#include "nndyno/protocol/frame.h"

namespace nndyno::protocol {

// A frame as it came, header and all.
struct Frame {
  Bytes bytes;

  FrameHeader header() const;
  ByteView payload() const { return ByteView(bytes).subspan(sizeof(FrameHeader)); }
};

// Frames over a pair of descriptors, which it does not own. No call waits.
class Wire {
 public:
  Wire(int in, int out);

  void send(Bytes frame);

  // Writes what the other end has room for.
  void flush();
  std::size_t backlog() const { return backlog_; }

  // The next frame, once all of it has come. A header that is not valid is given alone, and closes the wire.
  std::optional<Frame> receive();
  bool closed() const { return closed_; }
  Clock::time_point last_heard() const { return last_heard_; }

  // Adds what to wait for.
  void watch(std::vector<Awaited>& watched) const;

 private:
  int in_;
  int out_;
  std::deque<Bytes> unsent_;
  std::size_t written_ = 0;  // of the first unsent frame
  std::size_t backlog_ = 0;
  Frame coming_{Bytes(sizeof(FrameHeader))};
  std::size_t filled_ = 0;
  bool closed_ = false;
  Clock::time_point last_heard_ = Clock::now();
};

}  // namespace nndyno::protocol
