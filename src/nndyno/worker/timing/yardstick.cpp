#include "nndyno/worker/timing/yardstick.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "nndyno/worker/timing/loop.h"

namespace nndyno::worker {
namespace {

// Stored results hold this workload's times. Change the number with anything that could change its speed.
constexpr const char* kWorkload = "1";
constexpr std::size_t kSide = 64;

struct Matrices {
  alignas(64) std::array<float, kSide * kSide> left, right, product;
};

// In blocks that fill the registers, as a runtime's own kernel does.
template <class Vector>
[[gnu::always_inline]] inline void multiply_in(Matrices& matrices) {
  constexpr std::size_t kLanes = sizeof(Vector) / sizeof(float);
  constexpr std::size_t kRows = 4;
  for (std::size_t row = 0; row < kSide; row += kRows) {
    for (std::size_t column = 0; column < kSide; column += 2 * kLanes) {
      Vector sums[kRows][2] = {};
      for (std::size_t k = 0; k < kSide; ++k) {
        Vector first;
        Vector second;
        std::memcpy(&first, &matrices.right[k * kSide + column], sizeof first);
        std::memcpy(&second, &matrices.right[k * kSide + column + kLanes], sizeof second);
#pragma GCC unroll 4
        for (std::size_t i = 0; i < kRows; ++i) {
          sums[i][0] += first * matrices.left[(row + i) * kSide + k];
          sums[i][1] += second * matrices.left[(row + i) * kSide + k];
        }
      }
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kRows; ++i) {
        const Vector both = sums[i][0] + sums[i][1];
        std::memcpy(&matrices.product[(row + i) * kSide + column], &both, sizeof both);
      }
    }
  }
}

struct Kernel {
  const char* name;
  void (*multiply)(Matrices&);
};

[[gnu::aligned(64)]] void multiply_narrow(Matrices& matrices) {
  using Four [[gnu::vector_size(16)]] = float;
  multiply_in<Four>(matrices);
}

#ifdef __x86_64__
// No wider: AVX-512 lowers some processors' clocks for the round that follows.
[[gnu::aligned(64), gnu::target("avx2,fma")]] void multiply_wide(Matrices& matrices) {
  using Eight [[gnu::vector_size(32)]] = float;
  multiply_in<Eight>(matrices);
}
#endif

Kernel best_kernel() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {"avx2", multiply_wide};
#endif
  return {"plain", multiply_narrow};
}

}  // namespace

protocol::Yardstick time_yardstick() {
  static Matrices matrices;
  matrices.left.fill(0.5F);
  matrices.right.fill(0.25F);
  const Kernel kernel = best_kernel();
  void (*volatile multiply)(Matrices&) = kernel.multiply;  // or the compiler could leave the work out
  std::array<Duration, 64> times;
  const auto nothing = [] {};
  const std::span made(
      times.data(),
      time_runs<Clock>(times, std::chrono::microseconds(200), nothing, [&] { multiply(matrices); }, nothing));
  std::ranges::sort(made);
  return {std::string(kWorkload) + ", " + kernel.name + ", " + __VERSION__, made[(made.size() - 1) / 2]};
}

}  // namespace nndyno::worker
