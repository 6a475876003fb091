#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "nndyno/os/machine.h"

namespace nndyno {

// Calls work(i) for each i below `count`, on every CPU. No thread outlives the call, which rethrows their errors.
template <class Work>
void parallel_for(std::size_t count, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> others;
  const std::size_t threads = count > 1 ? std::min(count, allowed_cpus().size()) : 1;
  for (std::size_t i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (auto& other : others) other.get();
}

}  // namespace nndyno
