// Noticing that this process is about to die, and where.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <thread>

namespace nndyno {

struct CodeAddress {
  const char* module = "";
  std::uint64_t offset = 0;
};

// From now on a fatal signal, or a call of exit(), first calls this on that thread: with no stack, since walking it may
// fail, and then with it, innermost first. It must not use the heap, which may be what broke.
void catch_crashes(void (*report)(std::span<const CodeAddress> stack));

// The thread that reports when this process is told to end.
inline std::atomic<std::thread::native_handle_type> hung_thread{};

// A pointer of each thread's own, which a report may read. Android 9 makes a thread_local on the heap at its first use.
class ThreadPointer {
 public:
  ThreadPointer() { ::pthread_key_create(&key_, nullptr); }
  ThreadPointer(const ThreadPointer&) = delete;

  const void* get() const { return ::pthread_getspecific(key_); }
  void set(const void* pointer) const { ::pthread_setspecific(key_, pointer); }

 private:
  pthread_key_t key_{};
};

// While it lives, the calling thread can report even an overflow of its stack.
class SpareStack {
 public:
  SpareStack();
  SpareStack(const SpareStack&) = delete;
  ~SpareStack();

 private:
  std::array<char, 1 << 16> bytes_;
};

}  // namespace nndyno
