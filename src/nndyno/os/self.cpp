#include "nndyno/os/self.h"

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace nndyno {
namespace {

std::atomic<bool> signalled = false;

// These are all handlers, because a child would inherit SIG_IGN.
void note_signal(int /*signal*/) { signalled = true; }
void pass_over_signal(int /*signal*/) {}

}  // namespace

const std::atomic<bool>& catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    ::sigaction(signal, nullptr, &before);
    if (signal != SIGHUP || before.sa_handler != SIG_IGN) ::sigaction(signal, &action, nullptr);
  }
  return signalled;
}

const std::atomic<bool>& catch_hangups() {
  survive_failed_writes();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGPIPE}) std::signal(signal, note_signal);
  return signalled;
}

void reuse_freed_memory() {
#ifdef __GLIBC__
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

void survive_failed_writes() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, pass_over_signal);
}

void die_with_parent() { ::prctl(PR_SET_PDEATHSIG, SIGKILL); }

void set_variable(const std::string& name, const std::string& value) { ::setenv(name.c_str(), value.c_str(), 1); }

void replace_process(const Path& program, ByteView job) {
  const Descriptor file(static_cast<int>(::syscall(SYS_memfd_create, "nndyno-job", 0)));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  if (write_all(file.get(), job)) ::execl(program.c_str(), program.c_str(), path.c_str(), nullptr);
  throw Error(ErrorKind::failed, file_error(program, "start").what());
}

}  // namespace nndyno
