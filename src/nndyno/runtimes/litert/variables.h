// LiteRT's loader refuses variable tensors and operators with intermediates, and so every classic LSTM. The interpreter
// behind it runs them, and reads the same bytes later, when compiling. So they are hidden from the loader alone.
#pragma once

#include <vector>

#include "nndyno/core/tensor.h"

namespace nndyno::runtimes::litert {

// Hides them in a verified model while it lives.
class HiddenVariables {
 public:
  explicit HiddenVariables(std::span<std::byte> model);
  HiddenVariables(const HiddenVariables&) = delete;
  ~HiddenVariables();

 private:
  void hide(const void* start, std::size_t size);

  std::span<std::byte> model_;
  std::vector<std::pair<std::size_t, std::byte>> originals_;
};

}  // namespace nndyno::runtimes::litert
