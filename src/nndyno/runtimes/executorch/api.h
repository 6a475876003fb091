// What all of the adapter needs of ExecuTorch: its errors, and its thread pool.
#pragma once

#include <executorch/runtime/core/result.h>

#include <memory>
#include <string>

namespace et = executorch::runtime;

namespace nndyno::runtimes::pte {

// Throws with ExecuTorch's code and the reason that it logged.
[[noreturn]] void fail(et::Error code);

inline void check(et::Error code) {
  if (code != et::Error::Ok) fail(code);
}

template <class T>
T checked(et::Result<T> result) {
  check(result.error());
  return std::move(result.get());
}

// ExecuTorch has one pool a process. It keeps this size for as long as the returned claim lives.
std::shared_ptr<const void> claim_threads(int count);
std::size_t thread_count();
// The size that the pool had before any claim.
std::size_t own_thread_count();

}  // namespace nndyno::runtimes::pte
