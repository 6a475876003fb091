#include "nndyno/os/crash.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <bit>
#include <csignal>
#include <cstdlib>

namespace nndyno {
namespace {

void (*crash_reporter)(std::span<const CodeAddress>) = nullptr;
std::atomic_flag reported;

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

void report_crash() {
  if (reported.test_and_set()) {
    ::sleep(1);  // another thread is reporting, and our death would cut it short
    return;
  }
  crash_reporter({});
  const Stack stack = walk_stack();
  std::array<CodeAddress, std::tuple_size_v<decltype(stack.addresses)>> frames;
  for (std::size_t i = 0; i < stack.depth; ++i) {
    Dl_info module{};
    ::dladdr(std::bit_cast<void*>(stack.addresses[i]), &module);
    frames[i] = {module.dli_fname != nullptr ? module.dli_fname : "",
                 stack.addresses[i] - reinterpret_cast<std::uintptr_t>(module.dli_fbase)};
  }
  crash_reporter(std::span(frames).first(stack.depth));
}

// Made before any report, by catch_crashes().
const ThreadPointer& leaving() {
  static const ThreadPointer mark;
  return mark;
}

void on_exit_call() {
  if (leaving().get() != nullptr) return;
  leaving().set(&reported);
  report_crash();
}

void on_fatal_signal(int signal) {
  const pthread_t hung = hung_thread.exchange({});
  if (signal == SIGTERM && hung != pthread_t{} && ::pthread_kill(hung, signal) == 0) return;
  report_crash();
  std::signal(signal, SIG_DFL);
  ::raise(signal);
}

void use_spare_stack(std::span<char> spare) {
  const stack_t stack{.ss_sp = spare.data(), .ss_flags = spare.empty() ? SS_DISABLE : 0, .ss_size = spare.size()};
  ::sigaltstack(&stack, nullptr);
}

}  // namespace

SpareStack::SpareStack() {
  if (crash_reporter != nullptr) use_spare_stack(bytes_);
}

SpareStack::~SpareStack() {
  if (crash_reporter != nullptr) use_spare_stack({});
}

void catch_crashes(void (*report)(std::span<const CodeAddress>)) {
  crash_reporter = report;
  leaving();
  static std::array<char, 1 << 16> spare_stack;
  use_spare_stack(spare_stack);
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGTERM})
    ::sigaction(signal, &action, nullptr);
  // Each registration runs once, and a thread that found none left would end the process while another reports.
  constexpr int kThreadsLeavingAtOnce = 1024;
  for (int i = 0; i < kThreadsLeavingAtOnce; ++i) std::atexit(on_exit_call);
}

}  // namespace nndyno
