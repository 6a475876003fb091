#include "nndyno/engine/timing/busy.h"

#include <gtest/gtest.h>

#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

// Whether the second keeps its verdict against the first, beside one busy core.
bool has_verdict(int first_threads, int second_threads, int cores) {
  Document document;
  for (const int threads : {first_threads, second_threads}) {
    Result& result = document.results.emplace_back();
    result.runtime = RuntimeRecord{.threads = threads};
    result.latency.emplace();
    warn_if_crowded(result, {900ms, 1s}, {.cpu_count = cores});
  }
  document.results[1].comparison = Comparison{.ratio = 2, .verdict = Verdict::slower};
  void_verdicts(document);
  return !document.results[1].comparison->cannot_tell;
}

TEST(Busy, ThreadsThatLackACoreAreComparedOnlyWithAsMany) {
  EXPECT_FALSE(has_verdict(1, 2, 2));
  EXPECT_FALSE(has_verdict(4, 2, 4));
  EXPECT_TRUE(has_verdict(2, 2, 2));
  EXPECT_TRUE(has_verdict(1, 3, 4));
}

}  // namespace
}  // namespace nndyno
