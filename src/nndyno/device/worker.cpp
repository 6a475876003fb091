#include "nndyno/device/worker.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using protocol::Answer;
using Transfer = Process::Transfer;

bool holds(const protocol::FrameHeader& header, Answer answer) {
  return header.type == static_cast<std::uint32_t>(answer);
}

std::string during(std::string_view phase, std::int64_t iteration) {
  return phase == protocol::Round::kPhase && iteration > 0 ? fmt::format("in run {}", iteration)
                                                           : fmt::format("during {}", phase);
}

std::string signal_name(int signal) {
  constexpr std::array<std::pair<int, const char*>, 9> kNames{{{SIGSEGV, "SIGSEGV"},
                                                               {SIGABRT, "SIGABRT"},
                                                               {SIGBUS, "SIGBUS"},
                                                               {SIGILL, "SIGILL"},
                                                               {SIGFPE, "SIGFPE"},
                                                               {SIGKILL, "SIGKILL"},
                                                               {SIGTERM, "SIGTERM"},
                                                               {SIGTRAP, "SIGTRAP"},
                                                               {SIGSYS, "SIGSYS"}}};
  for (const auto& [number, name] : kNames) {
    if (number == signal) return name;
  }
  return fmt::format("signal {}", signal);
}

}  // namespace

void Worker::suspend() {
  process_->signal(SIGSTOP);
  suspended_ = true;
}

void Worker::send_frame(ByteView frame, std::string_view phase) {
  if (std::exchange(suspended_, false)) process_->signal(SIGCONT);
  // If it has died, the read that follows finds its last words.
  if (process_->write(frame, Clock::now() + timeout_) == Transfer::timed_out) throw_hung(phase);
}

Transfer Worker::read_frame(protocol::FrameHeader& header, Bytes& payload, Clock::time_point deadline) {
  const Transfer transfer = process_->read(std::as_writable_bytes(std::span(&header, 1)), deadline);
  if (transfer != Transfer::done || !header.valid()) return transfer;
  payload.resize(header.size);
  return process_->read(payload, deadline);
}

Bytes Worker::receive_reply(std::string_view phase, Duration planned) {
  protocol::FrameHeader header;
  Bytes payload;
  const Transfer transfer = read_frame(header, payload, Clock::now() + timeout_ + planned);
  if (transfer == Transfer::timed_out) throw_hung(phase);
  if (transfer == Transfer::closed) throw_crashed(phase, 0);
  if (!header.valid()) {
    alive_ = false;
    process_->kill();
    throw_fault({ErrorKind::crashed, fmt::format("something in the worker wrote over its channel during {}", phase)},
                phase, 0);
  }
  if (holds(header, Answer::last_words))
    throw_crashed(phase, protocol::decode_whole<protocol::LastWords>(payload).iteration);
  if (holds(header, Answer::failure)) {
    const auto failure = protocol::decode_whole<protocol::Failure>(payload);
    throw_fault({.kind = failure.kind, .message = failure.message, .runtime_code = failure.runtime_code}, phase,
                failure.iteration);
  }
  return payload;
}

void Worker::throw_crashed(std::string_view phase, std::int64_t iteration) {
  alive_ = false;
  const Ending ending = process_->kill(2s);
  Fault fault{.kind = ErrorKind::crashed, .exit_code = ending.exit_code};
  if (ending.signal) {
    fault.signal = signal_name(*ending.signal);
    fault.message =
        fmt::format("crashed with {} ({}) {}", *fault.signal, ::strsignal(*ending.signal), during(phase, iteration));
    if (ending.signal == SIGKILL) fault.message += "; the usual cause is that memory ran out";
  } else {
    fault.message = fmt::format("exited with status {} {}", *ending.exit_code, during(phase, iteration));
  }
  throw_fault(std::move(fault), phase, iteration);
}

void Worker::throw_hung(std::string_view phase) {
  alive_ = false;
  process_->signal(SIGTERM);
  protocol::FrameHeader header;
  Bytes payload;
  const bool spoke = read_frame(header, payload, Clock::now() + 500ms) == Transfer::done && header.valid() &&
                     holds(header, Answer::last_words);
  const std::int64_t iteration = spoke ? protocol::decode_whole<protocol::LastWords>(payload).iteration : 0;
  process_->kill();
  throw_fault({ErrorKind::hung, fmt::format("hung {}: no answer for {}; if it is only slow, raise --timeout",
                                            during(phase, iteration), duration_text(timeout_))},
              phase, iteration);
}

void Worker::throw_fault(Fault fault, std::string_view phase, std::int64_t iteration) {
  fault.phase = phase;
  if (phase == protocol::Round::kPhase && iteration > 0) fault.iteration = iteration;
  if (std::string tail = process_->stderr_tail(); !tail.empty()) fault.stderr_tail = std::move(tail);
  throw WorkerError(std::move(fault));
}

}  // namespace nndyno
