#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "nndyno/core/error.h"
#include "nndyno/device/options.h"
#include "nndyno/store/wheel_index.h"

namespace nndyno {
namespace {

TEST(Target, ReadsEveryPart) {
  const Target expected{.runtime = "onnxruntime",
                        .version = "1.24",
                        .accelerator = "cuda",
                        .threads = 4,
                        .fp16 = true,
                        .mmap = false,
                        .options = {{"provider.a", "b=c:d,e"}}};
  EXPECT_EQ(parse_target(R"(ONNXRuntime@1.24:cuda,threads=4,fp16,mmap=off,provider.a=b=c:d\,e)"), expected);
  EXPECT_EQ(parse_target("litert@./my build:gpu").path, "./my build");
  EXPECT_EQ(parse_target("mine,adapter=a.so").runtime, "mine");
  EXPECT_EQ(parse_target("Fast=openvino,threads=4"), (Target{.runtime = "openvino", .threads = 4, .label = "Fast"}));
}

TEST(Target, RefusesSlips) {
  for (const char* bad :
       {"", "litret", "litert@", "litert:", "litert,", "litert,threads=0", "litert,threads=two", "litert,fp16=maybe",
        "litert,fp32,fp16", "litert,a=1,a=2", "litert:threads=2", "=litert", "fast=", "a=b=litert"}) {
    EXPECT_THROW(parse_target(bad), Error) << bad;
  }
}

TEST(Target, SurvivesARoundTrip) {
  const auto word = rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab@:,=\\/"))));
  EXPECT_TRUE(rc::check([&] {
    const Target target{.runtime = "litert",
                        .path = *word,
                        .adapter = *word,
                        .threads = *rc::gen::inRange(1, 9),
                        .fp16 = *rc::gen::element(true, false),
                        .options = {{*word, *word}}};
    RC_ASSERT(parse_target(target_text(target)) == target);
  }));
}

TEST(CpuList, ReadsRanges) {
  EXPECT_EQ(parse_cpu_list("0, 2-4"), (std::vector{0, 2, 3, 4}));
  for (const char* bad : {"", "-1", "3-1", "0-99999", "a"}) EXPECT_THROW(parse_cpu_list(bad), Error) << bad;
}

TEST(WheelIndex, OrdersFinalLinuxReleasesByNumber) {
  const auto wheels = wheels_on_page(R"(
      <a href="a/p-1.10.0-cp312-cp312-manylinux_2_28_x86_64.whl#sha256=ab">x</a>
      <a href="a/p-1.10.0-cp313-cp313-manylinux_2_28_x86_64.whl">x</a>
      <a href="a/p-1.9.0-cp311-cp311-manylinux_2_28_x86_64.whl">x</a>
      <a href="a/p-1.11.0rc1-cp312-cp312-manylinux_2_28_x86_64.whl">x</a>
      <a href="a/p-1.12.0-cp312-cp312-manylinux_2_28_x86_64.whl" data-yanked="">x</a>
      <a href="a/p-1.13.0-cp312-cp312-manylinux_2_28_aarch64.whl">x</a>
      <a href="a/p-1.13.0-cp312-cp312-macosx_11_0_x86_64.whl">x</a>)",
                                     {"linux", "x86_64"});
  ASSERT_EQ(wheels.size(), 3);
  EXPECT_EQ(wheels.front().version, "1.9.0");
  EXPECT_EQ(wheels.back().sha256, "ab");
  EXPECT_FALSE(version_matches("1.240", "1.24"));
}

}  // namespace
}  // namespace nndyno
