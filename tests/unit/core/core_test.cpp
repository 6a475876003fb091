#include <gmock/gmock.h>

#include "nndyno/core/duration.h"
#include "nndyno/core/half.h"
#include "nndyno/core/text.h"
#include "nndyno/os/file.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(Duration, ReadsEachUnitAndRefusesTheRest) {
  EXPECT_EQ(parse_duration("30ms"), 30ms);
  EXPECT_EQ(parse_duration("1.5 S"), 1500ms);
  EXPECT_EQ(parse_duration("10m"), 10min);
  EXPECT_EQ(parse_duration("250us"), 250us);
  EXPECT_EQ(parse_duration("0"), 0ns);
  for (const char* bad : {"", "5", "-1s", "ms", "nans", "1e99h", "1,5s"})
    EXPECT_THROW(parse_duration(bad), Error) << bad;
  EXPECT_EQ(duration_text(1250us), "1.25 ms");
  EXPECT_EQ(duration_text(999700ns), "1000 µs");
}

TEST(Shape, ReadsTheUsualSpellings) {
  for (const char* text : {"1x128", "1X128", "1,128", "[1, 128]"})
    EXPECT_THAT(parse_shape(text), ElementsAre(1, 128)) << text;
  EXPECT_TRUE(parse_shape("scalar").empty());
  for (const char* bad : {"1x", "-1x2", "axb", "1.5"}) EXPECT_THROW(parse_shape(bad), Error) << bad;
  EXPECT_THROW(element_count({1LL << 40, 1LL << 40}), Error);
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  const std::vector<std::string> names{"threads", "fp16", "optimization"};
  EXPECT_EQ(nearest("thraeds", names), "threads");
  EXPECT_EQ(nearest("num_threads", names), "threads");
  EXPECT_EQ(nearest("Optimisation", names), "optimization");
  EXPECT_EQ(nearest("banana", names), std::nullopt);
  EXPECT_EQ(edit_distance(std::string("kitten"), std::string("sitting")), 3);
}

TEST(Half, MatchesKnownBitsAndSurvivesEveryRoundTrip) {
  EXPECT_EQ(Float16(1.0).bits, 0x3c00);
  EXPECT_EQ(Float16(-0.1).bits, 0xae66);
  EXPECT_EQ(Float16(65504).bits, 0x7bff);
  EXPECT_EQ(Float16(65520).bits, 0x7c00);
  EXPECT_EQ(Float16(2049).bits, 0x6800);  // a tie, to even
  EXPECT_EQ(BFloat16(3.14159).bits, 0x4049);
  for (std::uint16_t bits = 0; bits <= 0x7c00; ++bits) {
    Float16 half;
    half.bits = bits;
    ASSERT_EQ(Float16(static_cast<double>(half)).bits, bits);
  }
}

TEST(Tensor, RoundsAndClampsIntegers) {
  const std::vector<double> numbers{-3, 1.5, 254.4, 300};
  EXPECT_THAT(real_values(tensor_of_numbers({.dtype = DType::uint8, .shape = {4}}, numbers)),
              ElementsAre(0, 2, 254, 255));
}

TEST(Tensor, UndoesQuantisationAlongItsAxis) {
  const TensorInfo info{.dtype = DType::int8, .shape = {2, 2}, .quantization = Quantization{{0.5F, 2}, {0, 1}, 0}};
  const std::vector<double> stored{2, 4, 2, 4};
  EXPECT_THAT(real_values(tensor_of_numbers(info, stored)), ElementsAre(1, 2, 2, 6));
}

TEST(Tensor, FindsItsCounterpartByNameBeforePosition) {
  const std::vector<TensorInfo> others{{.name = "serving_b:0"}, {.name = "serving_a:0"}};
  EXPECT_EQ(counterpart({.name = "a", .alias = "serving_a:0"}, 0, 2, others), 1);
  EXPECT_EQ(counterpart({.name = "c"}, 0, 2, others), 0);
  EXPECT_EQ(counterpart({.name = "c"}, 0, 3, others), std::nullopt);
}

TEST(File, KeepsItsBytesWhenItsPagesAreReleased) {
  const TemporaryDirectory folder;
  for (const std::size_t size : {20'000, 200'000}) {
    const std::string text(size, 'x');
    write_file(folder.path() / "file", text);
    for (const auto access : {FileBytes::Access::quickest, FileBytes::Access::map, FileBytes::Access::copy}) {
      const FileBytes file(folder.path() / "file", access);
      file.release_pages();
      EXPECT_EQ(file.text(), text);
    }
  }
}

TEST(File, IsWrittenThroughALinkAndLeavesNothingBehind) {
  const TemporaryDirectory folder;
  std::filesystem::create_symlink("real", folder.path() / "link");
  write_file(folder.path() / "real", "old");
  write_file(folder.path() / "link", "new");
  EXPECT_EQ(FileBytes(folder.path() / "real", FileBytes::Access::copy).text(), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
  EXPECT_THROW(check_writable(folder.path() / "absent/file"), Error);
}

}  // namespace
}  // namespace nndyno
