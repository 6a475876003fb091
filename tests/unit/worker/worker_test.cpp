#include <gmock/gmock.h>

#include <random>

#include "nndyno/protocol/frame.h"
#include "nndyno/worker/timing/loop.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using namespace protocol;

struct ScriptedClock {
  static inline Duration time{};
  static Clock::time_point now() { return Clock::time_point(time); }
};

auto taking(Duration cost) {
  return [=] { ScriptedClock::time += cost; };
}

TEST(TimingLoop, HasOnlyTheRunOnTheClock) {
  std::vector<Duration> samples(3);
  EXPECT_EQ(worker::time_runs<ScriptedClock>(samples, 1h, taking(100ms), taking(7ms), taking(50ms)), 3);
  EXPECT_THAT(samples, testing::Each(7ms));
}

TEST(TimingLoop, EndsAtTheDeadlineAfterAtLeastOneRun) {
  std::vector<Duration> samples(100);
  EXPECT_EQ(worker::time_runs<ScriptedClock>(samples, 10ms, taking(0ms), taking(3ms), taking(0ms)), 4);
  EXPECT_EQ(worker::time_runs<ScriptedClock>(samples, 0ms, taking(0ms), taking(3ms), taking(0ms)), 1);
}

Bytes encoded(const auto& message) {
  Bytes bytes;
  encode(bytes, message);
  return bytes;
}

Infer sample_request() {
  const TensorInfo info{.name = "x", .dtype = DType::int8, .shape = {3}, .quantization = Quantization{{0.5F}, {-1}}};
  return {{{.inputs = {{info, Bytes(3, std::byte{9})}}, .reset = true}}};
}

TEST(Codec, CarriesEveryKindOfMember) {
  const Step step = decode_whole<Infer>(encoded(sample_request())).steps.at(0);
  EXPECT_TRUE(step.reset);
  EXPECT_EQ(step.inputs.at(0).info.dtype, DType::int8);
  EXPECT_EQ(step.inputs.at(0).info.quantization->zero_points.at(0), -1);
  EXPECT_EQ(step.inputs.at(0).data, Bytes(3, std::byte{9}));
  const Settings options{{"a", "1"}, {"b", ""}};
  EXPECT_EQ(decode_whole<Load>(encoded(Load{{.options = options}})).model.options, options);
}

TEST(Codec, RefusesAMessageCutAnywhere) {
  const Bytes whole = encoded(sample_request());
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(decode_whole<Infer>(ByteView(whole).first(size)), Error) << size;
  }
}

TEST(Codec, DecodesOrRefusesADamagedMessage) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Bytes bytes = encoded(sample_request());
    bytes[random() % bytes.size()] = static_cast<std::byte>(random());
    try {
      EXPECT_EQ(encoded(decode_whole<Infer>(bytes)).size(), bytes.size());
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace nndyno
