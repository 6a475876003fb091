#pragma once

#include <atomic>
#include <cstdint>

namespace nndyno::worker {

// How many runs this process has begun.
inline std::atomic<std::int64_t> runs_begun = 0;

// From now on a fatal signal, or a runtime's call of exit(), first tells the host how far the worker came.
void leave_last_words_on(int fd);

}  // namespace nndyno::worker
