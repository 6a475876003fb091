#pragma once

#include <sys/types.h>

#include "nndyno/core/file.h"
#include "nndyno/core/observer.h"
#include "nndyno/core/runtime.h"

namespace nndyno {

struct Ending {
  std::optional<int> signal;
  std::optional<int> exit_code;
};

// A child in a process group of its own, so that Ctrl-C reaches only us. We talk to its stdin and stdout, and keep the
// tail of its stderr. It is killed with its group when this is destroyed.
class Process {
 public:
  enum class Transfer { done, closed, timed_out };

  // `environment` is laid over our own.
  Process(const std::vector<std::string>& command, const Settings& environment, const Observer& observer);
  Process(const Process&) = delete;
  ~Process() { kill(); }

  // Both throw if the observer interrupts.
  Transfer write(ByteView bytes, Clock::time_point deadline);
  Transfer read(std::span<std::byte> bytes, Clock::time_point deadline);

  void signal(int number) const;

  // Gives it `grace` to end by itself first.
  Ending kill(Duration grace = {});

  std::string stderr_tail();
  std::uint64_t stderr_bytes() const { return stderr_bytes_; }

 private:
  template <class Move>
  Transfer transfer(std::size_t size, short event, Clock::time_point deadline, Move move);
  bool has_ended() const;
  void drain_stderr();

  const Observer& observer_;
  pid_t pid_ = 0;
  Descriptor channel_;
  Descriptor stderr_;
  std::string tail_;
  std::uint64_t stderr_bytes_ = 0;
  std::optional<Ending> ending_;
};

}  // namespace nndyno
