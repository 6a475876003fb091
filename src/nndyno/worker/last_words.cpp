#include "nndyno/worker/last_words.h"

#include <dlfcn.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "nndyno/protocol/frame.h"

namespace nndyno::worker {
namespace {

int channel = -1;
std::atomic_flag spoken;
thread_local const Activity* own_activity = nullptr;

struct Stack {
  std::array<std::uintptr_t, 32> addresses{};
  std::size_t depth = 0;
};

Stack walk_stack() {
  Stack stack;
  const auto visit = [](_Unwind_Context* context, void* into) {
    auto& [addresses, depth] = *static_cast<Stack*>(into);
    int signalled = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(context, &signalled);
    if (address == 0) return _URC_END_OF_STACK;
    if (signalled != 0) depth = 0;                                // the frames so far are the handler's
    addresses[depth++] = signalled != 0 ? address : address - 1;  // the call, and not what follows it
    return depth < addresses.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &stack);
  return stack;
}

// Encodes protocol::LastWords as the codec does, but without the heap, which may be what broke.
void send_words(const Stack& stack) {
  constexpr std::size_t kLongestText = 400;
  static std::array<char, 1 << 14> bytes;
  char* end = bytes.data() + sizeof(protocol::FrameHeader);
  const auto put_number = [&](std::uint64_t number) { end = std::copy_n(reinterpret_cast<char*>(&number), 8, end); };
  const auto put_text = [&](std::string_view text) {
    put_number(std::min(text.size(), kLongestText));
    end += text.copy(end, kLongestText);
  };
  put_number(own_activity != nullptr ? own_activity->iteration : runs_begun);
  put_number(own_activity != nullptr ? own_activity->thread : 0);
  put_text(own_activity != nullptr ? own_activity->phase.load() : "");
  put_number(stack.depth);
  for (const std::uintptr_t address : std::span(stack.addresses).first(stack.depth)) {
    Dl_info module{};
    ::dladdr(std::bit_cast<void*>(address), &module);
    put_text(module.dli_fname != nullptr ? module.dli_fname : "");
    put_number(address - reinterpret_cast<std::uintptr_t>(module.dli_fbase));
  }
  const auto size = static_cast<std::size_t>(end - bytes.data());
  const protocol::FrameHeader header{.type = static_cast<std::uint32_t>(protocol::Answer::last_words),
                                     .size = size - sizeof header};
  std::memcpy(bytes.data(), &header, sizeof header);
  std::ignore = ::write(channel, bytes.data(), size);
}

void say_last_words() {
  if (spoken.test_and_set()) {
    ::sleep(1);  // another thread is speaking, and our death would cut it short
    return;
  }
  send_words({});
  send_words(walk_stack());
}

void on_exit_call() {
  thread_local bool leaving = false;
  if (!std::exchange(leaving, true)) say_last_words();
}

void on_fatal_signal(int signal) {
  const pthread_t hung = hung_thread.exchange({});
  if (signal == SIGTERM && hung != pthread_t{} && ::pthread_kill(hung, signal) == 0) return;
  say_last_words();
  std::signal(signal, SIG_DFL);
  ::raise(signal);
}

void use_spare_stack(std::span<char> spare) {
  const stack_t stack{.ss_sp = spare.data(), .ss_flags = spare.empty() ? SS_DISABLE : 0, .ss_size = spare.size()};
  ::sigaltstack(&stack, nullptr);
}

}  // namespace

Witness::Witness(const Activity& activity) {
  own_activity = &activity;
  if (channel >= 0) use_spare_stack(spare_stack_);
}

Witness::~Witness() {
  own_activity = nullptr;
  if (channel >= 0) use_spare_stack({});
}

void leave_last_words_on(int fd) {
  channel = fd;
  static std::array<char, 1 << 16> spare_stack;
  use_spare_stack(spare_stack);
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGTERM})
    ::sigaction(signal, &action, nullptr);
  // Each registration runs once, and a thread that found none left would end the process while another speaks.
  constexpr int kThreadsLeavingAtOnce = 1024;
  for (int i = 0; i < kThreadsLeavingAtOnce; ++i) std::atexit(on_exit_call);
}

}  // namespace nndyno::worker
