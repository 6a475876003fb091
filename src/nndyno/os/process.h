#pragma once

#include <sys/types.h>

#include "nndyno/core/error.h"
#include "nndyno/core/runtime.h"
#include "nndyno/os/channel.h"

namespace nndyno {

// A variable that makes a process keep what it frees, since loading a model is mostly page faults. Huge pages would be
// slower in a virtual machine that gives its free ones back to the host.
inline constexpr std::pair kKeepFreedMemory{
    "GLIBC_TUNABLES",
    "glibc.malloc.mmap_threshold=33000000:glibc.malloc.trim_threshold=2000000000:glibc.malloc.top_pad=16000000"};

// Where SIGCHLD is ignored, the kernel discards how a child ended. It is not ignored while any of these lives.
class KeptEndings {
 public:
  KeptEndings();
  KeptEndings(const KeptEndings&) = delete;
  ~KeptEndings();
};

// A child in a process group of its own, so that Ctrl-C reaches only us. It is killed with its group.
class Process final : public Channel {
 public:
  // `environment` is laid over our own.
  Process(const std::vector<std::string>& command, const Settings& environment, const Observer& observer);
  ~Process() override { kill({}); }

  Transfer write(ByteView bytes, Clock::time_point deadline) override;
  Transfer read(std::span<std::byte> bytes, Clock::time_point deadline) override;
  void signal(Signal signal) override;
  Ending kill(Duration grace) override;
  std::string stderr_tail() override;
  std::uint64_t stderr_bytes() const override { return stderr_bytes_; }
  std::optional<Path> our_copy(const std::string& path) const override { return path; }

  // For a caller that watches several at once, in place of write() and read().
  int socket() const { return channel_.get(); }
  int stderr_pipe() const { return stderr_.get(); }
  void drain_stderr();
  bool has_ended() const;

 private:
  template <class Move>
  Transfer transfer(std::size_t size, short event, Clock::time_point deadline, Move move);

  KeptEndings kept_;
  const Observer& observer_;
  pid_t pid_ = 0;
  Descriptor channel_;
  Descriptor stderr_;
  std::string tail_;
  std::uint64_t stderr_bytes_ = 0;
  std::optional<Ending> ending_;
};

struct Said {
  std::string printed;
  std::string complaints;
  bool succeeded = false;
  std::optional<std::string> signal;  // that ended it
};

// Runs a program that prints little, and kills it after `patience`. Throws if there is no such program.
Said run_briefly(const std::vector<std::string>& command, Duration patience, const Observer& observer,
                 const Settings& environment = {});

// The same command, with files as its standard input and output. If there is no such program, its exit status is 127.
std::vector<std::string> redirected(std::vector<std::string> command, const Path& input, const Path& output);

}  // namespace nndyno
