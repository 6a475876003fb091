#include "nndyno/device/worker.h"

#include <fmt/format.h>

#include <cstring>

#include "nndyno/core/duration.h"
#include "nndyno/core/fault.h"
#include "nndyno/os/symbols.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using protocol::Answer;
using Transfer = Channel::Transfer;

bool holds(const protocol::FrameHeader& header, Answer answer) {
  return header.type == static_cast<std::uint32_t>(answer);
}

std::string during(std::string_view phase, const protocol::Position& at) {
  if (at.thread > 0 && at.iteration == 0) return fmt::format("during {}, in thread {}", at.phase, at.thread);
  if (at.thread > 0) return fmt::format("during {}, in iteration {} of thread {}", at.phase, at.iteration, at.thread);
  return phase == protocol::kRunPhase && at.iteration > 0 ? fmt::format("in run {}", at.iteration)
                                                          : fmt::format("during {}", phase);
}

}  // namespace

void Worker::suspend() {
  if (!std::exchange(suspended_, true)) process_->signal(Signal::stop);
}

void Worker::send_frame(const protocol::FrameParts& frame, std::string_view phase) {
  if (std::exchange(suspended_, false)) process_->signal(Signal::resume);
  // If it has died, the read that follows finds its crash report.
  if (process_->write_frame(frame.parts(), Clock::now() + timeout_) == Transfer::timed_out) throw_hung(phase);
}

Transfer Worker::read_frame(protocol::FrameHeader& header, ByteView& payload, Clock::time_point deadline) {
  Transfer transfer = process_->read(std::as_writable_bytes(std::span(&header, 1)), deadline);
  for (payload = {}; transfer == Transfer::done && header.valid() && payload.size() < header.size;) {
    const std::size_t received = payload.size();
    if (room_.size() < header.room_after(received)) room_.resize(header.room_after(received));
    const auto room = std::span(room_).first(std::min<std::size_t>(room_.size(), header.size));
    transfer = process_->read(room.subspan(received), deadline);
    payload = room;
  }
  return transfer;
}

ByteView Worker::receive_reply(std::string_view phase, Duration planned) {
  protocol::FrameHeader header;
  ByteView payload;
  Transfer transfer{};
  do {
    transfer = read_frame(header, payload, Clock::now() + timeout_ + planned + protocol::kProgressPeriod);
  } while (transfer == Transfer::done && header.valid() && holds(header, Answer::progress));
  if (transfer == Transfer::timed_out) throw_hung(phase);
  if (transfer == Transfer::closed) throw_crashed(phase, {});
  if (!header.valid()) {
    alive_ = false;
    process_->kill({});
    throw_fault({ErrorKind::crashed, fmt::format("something in the worker wrote over its channel during {}", phase)},
                phase, {});
  }
  if (holds(header, Answer::crash_report)) {
    auto report = protocol::decode_whole<protocol::CrashReport>(payload);
    read_crash_report(report);
    throw_crashed(phase, report);
  }
  if (holds(header, Answer::failure)) {
    const auto failure = protocol::decode_whole<protocol::Failure>(payload);
    if (failure.kind == ErrorKind::hung) throw_hung(phase, failure.position, failure.message);
    throw_fault({.kind = failure.kind, .message = failure.message, .runtime_code = failure.runtime_code}, phase,
                {failure.position});
  }
  return payload;
}

void Worker::read_crash_report(protocol::CrashReport& report) {
  protocol::FrameHeader header;
  ByteView payload;
  const auto deadline = Clock::now() + 500ms;
  while (report.stack.empty() && read_frame(header, payload, deadline) == Transfer::done && header.valid()) {
    if (holds(header, Answer::crash_report)) report = protocol::decode_whole<protocol::CrashReport>(payload);
  }
}

void Worker::throw_crashed(std::string_view phase, const protocol::CrashReport& report) {
  alive_ = false;
  const Ending ending = process_->kill(2s);
  Fault fault{.kind = ErrorKind::crashed, .exit_code = ending.exit_code};
  if (ending.signal) {
    fault.signal = ending.signal;
    fault.message =
        fmt::format("crashed with {} ({}) {}", *fault.signal, ending.signal_meaning, during(phase, report.position));
    if (ending.signal == "SIGKILL") fault.message += "; the usual cause is that memory ran out";
  } else if (ending.exit_code) {
    fault.message = fmt::format("exited with status {} {}", *ending.exit_code, during(phase, report.position));
  } else {
    fault.message =
        fmt::format("ended {}; this program's handler of SIGCHLD took its status", during(phase, report.position));
  }
  throw_fault(std::move(fault), phase, report);
}

void Worker::throw_hung(std::string_view phase, const protocol::Position& known, const std::string& cause) {
  alive_ = false;
  process_->signal(Signal::terminate);
  protocol::CrashReport report{known};
  read_crash_report(report);
  process_->kill({});
  const std::string silence =
      fmt::format("no answer for {}; if it is only slow, raise --timeout", duration_text(timeout_));
  throw_fault(
      {ErrorKind::hung, fmt::format("hung {}: {}", during(phase, report.position), cause.empty() ? silence : cause)},
      phase, report);
}

void Worker::throw_fault(Fault fault, std::string_view phase, const protocol::CrashReport& report) {
  const protocol::Position& at = report.position;
  fault.phase = at.thread > 0 ? std::string_view(at.phase) : phase;
  if (at.thread > 0) fault.thread = at.thread;
  if ((at.thread > 0 || phase == protocol::kRunPhase) && at.iteration > 0) fault.iteration = at.iteration;
  if (!report.stack.empty()) fault.stack.emplace();
  for (const protocol::StackFrame& frame : report.stack)
    fault.stack->push_back(describe_frame(frame.module, frame.offset, process_->our_copy(frame.module)));
  if (std::string tail = process_->stderr_tail(); !tail.empty()) fault.stderr_tail = std::move(tail);
  throw WorkerError(std::move(fault));
}

}  // namespace nndyno
