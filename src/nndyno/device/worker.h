#pragma once

#include <memory>

#include "nndyno/core/records.h"
#include "nndyno/os/channel.h"
#include "nndyno/protocol/frame.h"

namespace nndyno {

// The host's end of one worker process. Use it on the thread that made it: the worker dies with that thread.
class Worker {
 public:
  Worker(std::unique_ptr<Channel> process, Duration timeout) : process_(std::move(process)), timeout_(timeout) {}

  // Throws WorkerError if the worker fails, crashes, or spends the timeout and `planned` on one call.
  template <class Request>
  typename Request::Reply call(const Request& request, Duration planned = {}) {
    send(request);
    return receive<Request>(planned);
  }

  // The two halves of call(), for doing something else meanwhile. Replies come in the order of their requests.
  template <class Request>
  void send(const Request& request) {
    send_frame(protocol::FrameParts(protocol::request_type<Request>(), request), Request::kPhase);
  }
  template <class Request>
  typename Request::Reply receive(Duration planned = {}) {
    constexpr std::size_t kMostKept = 16 << 20;
    auto reply = protocol::decode_whole<typename Request::Reply>(receive_reply(Request::kPhase, planned));
    if (room_.size() > kMostKept) room_ = Bytes();
    return reply;
  }

  // Stops all its threads until the next request: a runtime's thread pool spins while it waits.
  void suspend();

  // False after a crash or a hang.
  bool alive() const { return alive_; }

  std::uint64_t printed_bytes() const { return process_->stderr_bytes(); }

 private:
  void send_frame(const protocol::FrameParts& frame, std::string_view phase);
  ByteView receive_reply(std::string_view phase, Duration planned);
  Channel::Transfer read_frame(protocol::FrameHeader& header, ByteView& payload, Clock::time_point deadline);
  void read_crash_report(protocol::CrashReport& report);
  [[noreturn]] void throw_crashed(std::string_view phase, const protocol::CrashReport& report);
  [[noreturn]] void throw_hung(std::string_view phase, const protocol::Position& known = {},
                               const std::string& cause = {});
  [[noreturn]] void throw_fault(Fault fault, std::string_view phase, const protocol::CrashReport& report);

  std::unique_ptr<Channel> process_;
  Duration timeout_;
  Bytes room_;  // for the last payload; it is kept, since zeroing it again would cost as much as filling it
  bool suspended_ = false;
  bool alive_ = true;
};

}  // namespace nndyno
