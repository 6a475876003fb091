#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/socket.h>

#include <array>

#include "nndyno/device/file_set.h"
#include "nndyno/device/remote/address.h"
#include "nndyno/protocol/wire.h"

namespace nndyno {
namespace {

using testing::ElementsAre;

TEST(Address, IsNeverTakenForAnOption) {
  const auto host_of = [](const char* device) {
    const auto command = remote::shell_command(device);
    EXPECT_EQ(command.at(command.size() - 3), "--");
    return command.at(command.size() - 2);
  };
  EXPECT_EQ(host_of("ssh:-v"), "-v");
  EXPECT_EQ(host_of("ssh:me@pi4:2222"), "ssh://me@pi4:2222");
  EXPECT_EQ(host_of("ssh://pi4:2222"), "ssh://pi4:2222");
  EXPECT_EQ(host_of("ssh:fe80::1"), "fe80::1");
  for (const char* bad : {"", "ssh", "ssh:", "adb:", "pi4"}) EXPECT_THROW(remote::shell_command(bad), Error) << bad;
}

TEST(FileSet, OfAWheelHoldsWhatRunsAndNothingOfPythons) {
  const TemporaryDirectory wheel;
  for (const char* name : {"rt/libs/librt.so.2", "rt/libs/plugins.xml", "rt/libs/_rt.cpython-312.so", "rt/libs/tool",
                           "rt/libs/__init__.py", "rt/other/libother.so", "rt.libs/libgomp-1a.so.1",
                           "rt-1.0.dist-info/WHEEL", "rt-1.0.dist-info/RECORD"}) {
    std::filesystem::create_directories((wheel.path() / name).parent_path());
    write_file(wheel.path() / name, "x");
  }
  EXPECT_THAT(
      runtime_files(wheel.path(), {wheel.path() / "rt/libs"}).names,
      ElementsAre("rt-1.0.dist-info/WHEEL", "rt.libs/libgomp-1a.so.1", "rt/libs/librt.so.2", "rt/libs/plugins.xml"));
}

class WireTest : public testing::Test {
 protected:
  static std::array<Descriptor, 2> socket_pair() {
    std::array ends{-1, -1};
    ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    return {Descriptor(ends[0]), Descriptor(ends[1])};
  }

  std::array<Descriptor, 2> ends = socket_pair();
  protocol::Wire near{ends[0].get(), ends[0].get()};
  protocol::Wire far{ends[1].get(), ends[1].get()};
};

TEST_F(WireTest, GivesWholeFramesHoweverTheyAreCut) {
  EXPECT_TRUE(rc::check([&] {
    const Bytes frame = protocol::frame(7, std::string(*rc::gen::element(0, 1, 1000, 1 << 20), 'x'));
    const auto cut =
        frame.begin() + *rc::gen::inRange<std::ptrdiff_t>(1, std::min<std::ptrdiff_t>(std::ssize(frame), 40));
    near.send({frame.begin(), cut});
    RC_ASSERT(!far.receive());
    near.send({cut, frame.end()});
    std::optional<protocol::Frame> received;
    while (!(received = far.receive())) near.flush();
    RC_ASSERT_FALSE(received->bytes != frame);
  }));
}

TEST_F(WireTest, GivesAFrameThatOutgrowsItsFirstRoom) {
  Bytes payload(10'000'019);
  for (std::size_t i = 0; i < payload.size(); i += 251) payload[i] = static_cast<std::byte>(i);
  const Bytes sent = protocol::frame(0, payload);
  near.send(sent);
  std::optional<protocol::Frame> received;
  while (!far.closed() && !(received = far.receive())) near.flush();
  EXPECT_TRUE(received && received->bytes == sent);
}

TEST(FrameHeader, IsNotTrustedWithMemory) {
  const protocol::FrameHeader largest{.size = 1ULL << 34};
  EXPECT_TRUE(largest.valid());
  EXPECT_LE(largest.room_after(0), 10'000'000);
  EXPECT_FALSE(protocol::FrameHeader{.size = largest.size + 1}.valid());
}

TEST_F(WireTest, ClosesAtWhatIsNoFrame) {
  near.send(Bytes(64, std::byte{0xff}));
  EXPECT_FALSE(far.receive().value().header().valid());
  EXPECT_TRUE(far.closed());
  EXPECT_FALSE(far.receive());
}

}  // namespace
}  // namespace nndyno
