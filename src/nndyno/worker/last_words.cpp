#include "nndyno/worker/last_words.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "nndyno/protocol/frame.h"

namespace nndyno::worker {
namespace {

int channel = -1;

void say_last_words() {
  struct {
    protocol::FrameHeader header;
    protocol::LastWords words;
  } const frame{{.type = static_cast<std::uint32_t>(protocol::Answer::last_words), .size = sizeof(protocol::LastWords)},
                {runs_begun}};
  std::ignore = ::write(channel, &frame, sizeof frame);
}

void on_fatal_signal(int signal) {
  say_last_words();
  ::raise(signal);
}

}  // namespace

void leave_last_words_on(int fd) {
  channel = fd;
  static std::array<char, 1 << 16> spare_stack;  // a stack overflow leaves no room on the thread's own
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGTERM})
    ::sigaction(signal, &action, nullptr);
  std::atexit(say_last_words);
}

}  // namespace nndyno::worker
