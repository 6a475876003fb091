#include "nndyno/os/core_wait.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "nndyno/os/files.h"

namespace nndyno {

// The file holds the time on a core, the time spent waiting for one, and a count.
Duration HeldTime::waited() {
  thread_local const Descriptor file = open_to_read("/proc/thread-self/schedstat");
  std::array<char, 80> text{};
  if (::pread(file.get(), text.data(), text.size() - 1, 0) <= 0) return {};
  char* second = nullptr;
  return std::strtoll(text.data(), &second, 10) < 0 ? Duration() : Duration(std::strtoll(second, nullptr, 10));
}

std::optional<Duration> HeldTime::if_kept_waiting() const {
  const Duration wait = waited() - waited_before_;
  const Duration whole = Clock::now() - start_;
  return wait > Duration::zero() && wait < whole ? std::optional(whole - wait) : std::nullopt;
}

}  // namespace nndyno
