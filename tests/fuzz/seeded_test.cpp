#include <gtest/gtest.h>

#include "fuzz/fuzz.h"

namespace nndyno::fuzz {
namespace {

TEST(Fuzzers, AcceptTheirSeedsAndSurviveChangesToThem) {
  constexpr std::size_t kInputs = 60;
  for (const auto& [name, fuzzer] : fuzzers()) {
    SCOPED_TRACE(name);
    const Seeds seeds = fuzzer.seeds();
    for (const std::string& seed : seeds) EXPECT_NO_THROW(fuzzer.read(seed)) << testing::PrintToString(seed);
    std::mt19937 random(1);
    for (std::size_t i = 0; i < kInputs; ++i) {
      const std::string input = mutated(mutated(seeds[i % seeds.size()], random), random);
      EXPECT_NO_THROW(accepts(fuzzer, input)) << testing::PrintToString(input);
    }
  }
}

}  // namespace
}  // namespace nndyno::fuzz
