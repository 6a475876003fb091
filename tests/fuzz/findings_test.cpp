// Inputs of the kinds that crash or hang a careless reader. Each must be refused, or at least survived.
#include <gmock/gmock.h>

#include "fuzz/conversation.h"

namespace nndyno::fuzz {
namespace {

using namespace protocol;
using testing::HasSubstr;
using testing::Optional;

TEST(Filter, RefusesACountThatWouldOverflow) {
  const Fuzzer& filter = fuzzers().at("filter");
  for (const char* pattern : {"a{4294967298}", "a{2,366666666666666666666}", "(a)\\4294967297"})
    EXPECT_FALSE(accepts(filter, pattern)) << pattern;
  EXPECT_TRUE(accepts(filter, "a{2,30}_20240101"));
}

TEST(Worker, RefusesRoundsThatCannotBeTimed) {
  Conversation worker;
  ASSERT_FALSE(worker.failure_of(Bind{{Conversation::step()}}));
  EXPECT_THAT(worker.failure_of(TimeCopies{0}), Optional(HasSubstr("out of order")));
  EXPECT_THAT(worker.failure_of(TimeSequential{.check_every = 0}), Optional(HasSubstr("check_every")));
  ASSERT_FALSE(worker.failure_of(StartRequestThreads{}));
  for (const double rate : {0.0, -1.0, std::nan(""), 1e300})
    EXPECT_THAT(worker.failure_of(TimeAtRate{.rate = rate}), Optional(HasSubstr("rate")));
}

TEST(Worker, DropsItsModelWithItsRuntime) {
  Conversation worker;
  ASSERT_FALSE(worker.failure_of(Conversation::open()));
  EXPECT_THAT(worker.failure_of(Infer{{Conversation::step()}}), Optional(HasSubstr("out of order")));
}

TEST(Worker, RefusesStressWithoutWholeCases) {
  Conversation worker;
  const Step step = Conversation::step();
  Step cut = step;
  cut.inputs.front().data.resize(3);
  for (const std::vector<Case>& cases : std::vector<std::vector<Case>>{{}, {{}}, {{{cut}}}, {{{step, step}, {{}}}}}) {
    EXPECT_TRUE(worker.failure_of(Stress{.workload = {.load = Conversation::load(), .cases = cases}, .runners = 1}));
    EXPECT_TRUE(worker.failure_of(QuietRun{{.load = Conversation::load(), .cases = cases}}));
  }
}

TEST(Worker, StopsTheThreadsOfAStressThatIsReplaced) {
  Conversation worker;
  const Stress stress{.workload = {.load = Conversation::load(), .cases = {{{Conversation::step()}}}}, .runners = 2};
  EXPECT_FALSE(worker.failure_of(stress));
  EXPECT_FALSE(worker.failure_of(stress));
}

TEST(Worker, RefusesADecoderThatCannotBeFed) {
  Conversation worker;
  Decoder decoder = Conversation::decoder();
  ASSERT_FALSE(worker.failure_of(StartDecoder{decoder}));
  EXPECT_THAT(worker.failure_of(TimeTokens{}), Optional(HasSubstr("prompt")));
  decoder.main.inputs.front() = {{.name = "x", .dtype = DType::float32}, Feed::causal_mask};
  EXPECT_THAT(worker.failure_of(StartDecoder{decoder}), Optional(HasSubstr("mask")));
  decoder = Conversation::decoder();
  decoder.main.most_tokens = 0;
  EXPECT_THAT(worker.failure_of(StartDecoder{decoder}), Optional(HasSubstr("no tokens")));
}

}  // namespace
}  // namespace nndyno::fuzz
