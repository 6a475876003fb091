#include <gmock/gmock.h>

#include "nndyno/report/view.h"
#include "nndyno/result/json.h"

namespace nndyno {
namespace {

using testing::HasSubstr;

Document two_targets() {
  Result first{.name = "net", .target = "a", .device = "local"};
  first.latency = Latency{8.42e6, 8.35e6, 8.49e6, 8.51e6, 3.4e5, 8.11e6, 8.87e6, std::nullopt, 12.4e6, 120};
  Result second = first;
  second.target = "b";
  second.comparison = Comparison{0.749, 0.742, 0.757, Verdict::faster, 0.01, 0};
  return {.command = "bench",
          .stop = Stop{StopReason::max_time, std::chrono::seconds(8), 0.005, 0.012},
          .results = {first, second}};
}

TEST(BenchPage, GivesOneUnitAVerdictAndWhyItStopped) {
  const std::string text = to_text(page_of(two_targets()));
  EXPECT_THAT(
      text,
      HasSubstr(
          "a         8.42  8.35 to 8.49  8.51  0.340  8.11  8.87    -  12.4   120                         baseline\n"));
  EXPECT_THAT(text, HasSubstr("faster: b takes 25.1% less time than a (95% interval -25.8% to -24.3%)\n"));
  EXPECT_THAT(text, HasSubstr("--max-time is spent, at ±1.2% for --precision 0.5%."));
}

TEST(Page, KeepsUsersTextAsText) {
  const Table table{{{"name"}, {"change", true}}, {{"=1+1", "-2"}, {"<b>|a,\"b\"\x1b"}}};
  EXPECT_EQ(to_csv(table), "name,change\n'=1+1,-2\n\"<b>|a,\"\"b\"\"\\x1b\",\n");
  EXPECT_EQ(to_markdown({table}),
            "| name | change |\n| --- | ---: |\n| =1+1 | -2 |\n| &lt;b&gt;\\|a,\"b\"\\\\x1b |  |\n");
  EXPECT_THAT(to_text({table}), HasSubstr("\"b\"\\x1b"));
}

TEST(Page, AlignsWideCharacters) {
  EXPECT_EQ(to_text({Table{{{"a"}, {"b"}}, {{"日本", "1"}, {"é", "2"}}}}), "a     b\n日本  1\né     2\n");
}

TEST(Document, ComesBackWholeFromItsFile) {
  const TemporaryDirectory folder;
  const std::string json = to_json(two_targets());
  write_file(folder.path() / "r.json", "\xef\xbb\xbf" + json);
  EXPECT_EQ(to_json(read_document(folder.path() / "r.json")), json);
}

TEST(Document, SaysWhereAFileIsWrong) {
  const TemporaryDirectory folder;
  const auto error_of = [&](const std::string& text) -> std::string {
    write_file(folder.path() / "r.json", text);
    try {
      return to_json(read_document(folder.path() / "r.json"));
    } catch (const Error& error) {
      return error.what();
    }
  };
  EXPECT_THAT(error_of(R"({"schema": 1, "results": [{"name": 5}]})"),
              HasSubstr("r.json: results: 0: name: expected text, not 5"));
  EXPECT_THAT(error_of(R"({"schema": 2, "results": []})"), HasSubstr("needs a newer nndyno"));
  EXPECT_THAT(error_of(std::string(100000, '[')), HasSubstr("nested more than 64 deep"));
}

}  // namespace
}  // namespace nndyno
