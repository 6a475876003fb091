// What docs/architecture.md says that an addition costs.
#include <gmock/gmock.h>

#include "nndyno/cli/program.h"
#include "nndyno/nndyno.h"
#include "nndyno/result/figures.h"
#include "nndyno/tasks/sample_task.h"

namespace nndyno {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class NewFigure : public testing::Test {
 protected:
  void SetUp() override {
    figure_table().push_back({.key = "joules", .title = "J/run", .tracking = Tracking{.title = "energy"}});
  }
  void TearDown() override { figure_table().pop_back(); }

  static std::vector<Document> measured(double joules) {
    Result result{.name = "net", .target = "a", .device = "local"};
    result.latency = Latency{.median_ns = 1000, .count = 10};
    result.costs.emplace();
    result.metrics = Metrics{{"joules", joules}};
    result.processes.emplace();
    for (const double factor : {0.99, 1.0, 1.01}) {
      result.processes->push_back({.rounds = {{.median_ns = 1000}}, .metrics = Metrics{{"joules", joules * factor}}});
    }
    return {{.command = "bench", .results = {result}}};
  }
};

TEST_F(NewFigure, GetsItsColumnInEveryTable) {
  const Document document = measured(4.25).front();
  EXPECT_THAT(to_text(page_of(document)), ContainsRegex("J/run.*\n.* 4\\.25\n"));
  EXPECT_THAT(to_csv(table_of(document)), ContainsRegex(",joules.*\n.*,4\\.25"));
  EXPECT_THAT(to_html(std::vector{document}), HasSubstr("J/run"));
}

TEST_F(NewFigure, IsComparedAndCanFailAGate) {
  const CompareOptions gate{.metric_limits = {{"joules", 0.1}}};
  const Document worse = compare(measured(4), measured(6), gate);
  EXPECT_THAT(to_text(page_of(worse)), ContainsRegex("energy.*\n.*4\\.00 +6\\.00 +\\+50\\.0%.*failed: worse"));
  EXPECT_FALSE(passed(worse));
  EXPECT_TRUE(passed(compare(measured(4), measured(4), gate)));
}

// A model is right if it gives its sample back: the first of four floats is below 4, to the nearest 4.
class EchoScorer : public Scorer {
 public:
  void add(const Answer& ours, const Answer* /*first*/) override {
    ++count_;
    right_ += real_values(ours.outputs[0])[0] < 4 ? 1 : 0;
  }
  void describe(Result& result) const override { (*result.metrics)["echoed"] = right_ / count_; }

 private:
  double count_ = 0;
  double right_ = 0;
};

class Echo : public SampleTask {
 public:
  explicit Echo(const Assignment& assignment) : SampleTask(assignment) {}
  bool has_truth() const override { return true; }
  std::unique_ptr<Scorer> scorer(const Scorer* /*first*/) const override { return std::make_unique<EchoScorer>(); }
};

const Registration<TaskKind> kEcho({.name = "echo", .metrics = {"echoed"}, .make = make_task<Echo>});

TEST(NewTask, TakesItsFileAndItsFigure) {
  figure_table().push_back(
      {.key = "echoed", .unit = Unit::share, .better = Better::higher, .section = Section::quality});
  const TemporaryDirectory folder;
  std::filesystem::create_directory(folder.path() / "samples");
  for (int i = 0; i < 4; ++i) {
    const std::vector<float> values(4, static_cast<float>(i));
    write_file(folder.path() / "samples" / (std::to_string(i) + ".bin"),
               std::string_view(reinterpret_cast<const char*>(values.data()), sizeof(float) * values.size()));
  }
  const std::string fake = std::string("fake,adapter=") + NNDYNO_FAKE_ADAPTER;
  std::vector<std::string> words{"nndyno",
                                 "eval",
                                 Path(NNDYNO_FIXTURES) / "schema-1/net.tflite",
                                 "--task",
                                 "echo",
                                 "--input",
                                 folder.path() / "samples",
                                 "--on",
                                 fake,
                                 "--on",
                                 fake + ",offset=1",
                                 "--min-accuracy",
                                 "80%",
                                 "--json",
                                 folder.path() / "r.json"};
  std::vector<char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  EXPECT_EQ(cli::run_program(static_cast<int>(arguments.size()), arguments.data()), 1);

  const Document document = read_document(folder.path() / "r.json");
  ASSERT_EQ(document.results.size(), 2);
  EXPECT_EQ(document.results[0].metrics, (Metrics{{"echoed", 1}}));
  EXPECT_EQ(document.results[1].metrics, (Metrics{{"echoed", 0.75}}));
  EXPECT_EQ(exit_status(document.results[0]), 0);
  EXPECT_THAT(document.results[1].reason.value_or(""), HasSubstr("echoed is 75%, below the 80% of --min-accuracy"));
  figure_table().pop_back();
}

}  // namespace
}  // namespace nndyno
