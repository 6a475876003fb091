#pragma once

#include "nndyno/core/runtime.h"
#include "nndyno/os/file.h"

namespace nndyno {

// By name, since a host and its device may number them differently.
NNDYNO_ENUM(Signal, stop, resume, terminate)

struct Ending {
  std::optional<std::string> signal;  // such as SIGSEGV
  std::string signal_meaning;
  std::optional<int> exit_code;
  NNDYNO_FIELDS(signal, signal_meaning, exit_code)
};

// The stdin and stdout of a process, here or on another device, and the tail of its stderr. It is killed when this is
// destroyed.
class Channel {
 public:
  enum class Transfer { done, closed, timed_out };

  Channel() = default;
  Channel(const Channel&) = delete;
  virtual ~Channel() = default;

  // Both throw if the observer interrupts, or if the connection to the device is lost.
  virtual Transfer write(ByteView bytes, Clock::time_point deadline) = 0;
  // One frame. Stops at the first part that is not written whole.
  virtual Transfer write_frame(std::span<const ByteView> parts, Clock::time_point deadline) {
    Transfer transfer = Transfer::done;
    for (; !parts.empty() && transfer == Transfer::done; parts = parts.subspan(1)) transfer = write(parts[0], deadline);
    return transfer;
  }
  virtual Transfer read(std::span<std::byte> bytes, Clock::time_point deadline) = 0;

  virtual void signal(Signal signal) = 0;

  // Gives it `grace` to end by itself first.
  virtual Ending kill(Duration grace) = 0;

  virtual std::string stderr_tail() = 0;
  virtual std::uint64_t stderr_bytes() const = 0;

  // Our copy of a file that the process knows by this path, if we have one.
  virtual std::optional<Path> our_copy(const std::string& path) const = 0;
};

}  // namespace nndyno
