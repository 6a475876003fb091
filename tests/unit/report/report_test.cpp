#include "nndyno/report/report.h"

#include <gmock/gmock.h>

#include "nndyno/os/file.h"
#include "nndyno/result/document.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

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

TEST(BenchPage, GivesAVerdictOneUnitAndWhyItStopped) {
  const std::string text = to_text(page_of(two_targets()));
  EXPECT_THAT(text, StartsWith("faster: b is 1.34 times as fast as a (95% interval 1.32 to 1.35)\n"));
  EXPECT_THAT(text, HasSubstr("b         8.42  8.35 to 8.49  1.34x as fast  1.32 to 1.35  faster\n"));
  EXPECT_THAT(text, HasSubstr("a       8.51  0.340  8.11  8.87    -  12.4   120"));
  EXPECT_THAT(text, HasSubstr("--max-time is spent, at ±1.2% for --precision 0.5%."));
}

TEST(BenchPage, AnIntervalGoesTheWayOfItsSentence) {
  const auto verdict = [](const Comparison& comparison) {
    Document document = two_targets();
    document.results[1].comparison = comparison;
    return std::get<Line>(page_of(document).front()).text;
  };
  EXPECT_EQ(verdict({484.2, 470, 500, Verdict::slower}),
            "slower: b is 484 times as slow as a (95% interval 470 to 500)");
  EXPECT_EQ(verdict({0.8, 0.5, 1.25, Verdict::inconclusive}),
            "inconclusive: b measured 1.25 times as fast as a (95% interval 0.800 to 2.00)");
  EXPECT_EQ(verdict({1.002, 0.997, 1.006, Verdict::same, 0.01}),
            "same within 1%: b measured 1.002 times as slow as a (95% interval 0.997 to 1.006)");
  EXPECT_EQ(verdict({.ratio = 0.5}),
            "inconclusive: b measured 2.00 times as fast as a (too few processes for an interval)");
}

TEST(EvalPage, LeadsWithTheTestAndNotWithTheFigures) {
  const auto verdict = [](double difference, Bounds interval, AccuracyVerdict found) {
    Document document{.command = "eval", .results = {{.name = "float"}, {.name = "int8"}}};
    for (Result& result : document.results) result.evaluation.emplace();
    document.results[1].evaluation->comparison = {.difference = difference, .interval = interval, .verdict = found};
    return std::get<Line>(page_of(document).front()).text;
  };
  EXPECT_EQ(verdict(-0.02, {-0.045, 0.006}, AccuracyVerdict::inconclusive),
            "no difference shown: against float, the top_1 of int8 measured 2.00 points lower "
            "(95% interval 4.50 lower to 0.60 higher)");
  EXPECT_EQ(verdict(-0.02, {-0.035, -0.005}, AccuracyVerdict::worse),
            "worse: against float, the top_1 of int8 is 2.00 points lower (95% interval 0.50 to 3.50)");
}

TEST(Page, GroupsWarningsThatRepeat) {
  Document document = two_targets();
  for (Result& result : document.results) result.warnings = {{Doubt::hot, "it is hot"}};
  document.warnings = {{Doubt::busy_machine, "it is busy"}, {Doubt::busy_machine, "it is busy"}};
  EXPECT_THAT(to_text(page_of(document)), EndsWith(".\nwarning: it is hot\nwarning: it is busy\n"));
  document.results.clear();
  for (const char* name : {"a", "b", "c", "d", "e"})
    document.results.push_back({.name = name, .warnings = {{Doubt::noisy_runtime, std::string("it printed ") + name}}});
  EXPECT_THAT(to_text(page_of(document)), HasSubstr("warning: c: it printed c\nwarning: likewise d, e; --json has"));
}

TEST(Page, WrapsProseBetweenWordsAndKeepsAnIntervalWhole) {
  const std::string start(80, 'a');
  EXPECT_EQ(to_text({Line{start + " is (95% interval 1 to 2) here"}}), start + " is\n  (95% interval 1 to 2) here\n");
  EXPECT_EQ(to_text({Line{start + "/" + start}}), start + "/\n  " + start + "\n");
  std::string wide;
  for (int i = 0; i < 50; ++i) wide += "日";
  EXPECT_EQ(to_text({Line{wide + "本"}}), wide + "\n  本\n");
  EXPECT_EQ(to_text({Verbatim{start + " " + start}}), "    " + start + " " + start + "\n");
}

TEST(Page, SplitsAWideTableAndRepeatsItsNames) {
  const std::string a(40, '1');
  const std::string b(30, '2');
  const auto right = [](const std::string& text, std::size_t width) {
    return std::string(width - text.size(), ' ') + text;
  };
  const Table table{{{"name"}, {"a", true}, {"b", true}, {"95% interval", true}}, {{"net", a, b, b}}};
  EXPECT_EQ(to_text({table}), "name" + right("a", 42) + "\nnet   " + a + "\n\nname" + right("b", 32) +
                                  right("95% interval", 32) + "\nnet   " + b + "  " + b + "\n");
}

TEST(ProfilePage, NamesNoSlowestOperatorWhereNoneHasATime) {
  const auto answer = [](const std::vector<OperatorCost>& costs) {
    Result result{.name = "net", .target = "a", .device = "local"};
    result.profile = Profile{.runs = 10, .mean_ns = 8000, .operators = costs, .types = costs};
    return std::get<Line>(page_of({.command = "profile", .results = {result}}).front()).text;
  };
  EXPECT_EQ(answer({{"first", "Abs", "cpu", 1, 2000, 0.25}}), "Abs takes 25.0% of the time of net on a");
  EXPECT_EQ(answer({{"first", "Abs", "cpu", 1, 0, 0}}), "The profiler could time no operator of net on a");
  EXPECT_EQ(answer({}), "The profiler could time no operator of net on a");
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
