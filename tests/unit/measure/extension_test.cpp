// What docs/architecture.md says that an addition costs.
#include <gmock/gmock.h>

#include "nndyno/measure/eval/evaluate.h"
#include "nndyno/nndyno.h"
#include "nndyno/result/figures.h"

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

// No image: sample i is four times the number i, and a model is right if it gives that back, to the nearest 4.
class Echo : public Task {
 public:
  Echo() { samples_ = {"0", "1", "2", "3"}; }

  std::vector<TensorInfo> shapes(const std::vector<TensorInfo>&) const override { return {}; }
  Recipe recipe_for(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>&, const ModelFacts&,
                    std::vector<Warning>&) const override {
    return {inputs};
  }
  LoadedSample load(std::int32_t index, std::span<const Recipe> recipes) const override {
    return {.inputs = {{tensor_of_numbers(recipes[0].inputs[0], std::vector<double>(4, index))}},
            .samples = {Sample{index}}};
  }
  Prediction read(const std::vector<Tensor>& outputs, const Sample& sample, int) const override {
    return {sample.index, static_cast<int>(real_values(outputs[0])[0]) / 4 == sample.index / 4};
  }
  Metrics metrics(Predictions all) const override {
    const auto right = std::ranges::count_if(all, [](const Prediction& each) { return each.as<bool>(); });
    return {{"top_1", static_cast<double>(right) / static_cast<double>(all.size())}};
  }
  bool has_truth() const override { return true; }
  bool agree(const Prediction& a, const Prediction& b) const override { return a.as<bool>() == b.as<bool>(); }
  std::string text_of(const Prediction& each) const override { return each.as<bool>() ? "right" : "wrong"; }
  AccuracyComparison compare(Predictions baseline, Predictions other, double) const override {
    return {.difference = metrics(other).at("top_1") - metrics(baseline).at("top_1")};
  }
};

TEST(NewTask, NeedsNoImages) {
  const std::string fake = std::string("fake,adapter=") + NNDYNO_FAKE_ADAPTER;
  const Document document = evaluate({.models = {NNDYNO_FIXTURES "/schema-1/net.tflite"},
                                      .targets = {parse_target(fake), parse_target(fake + ",offset=1")},
                                      .min_accuracy = 0.8},
                                     Echo());
  ASSERT_EQ(document.results.size(), 2);
  EXPECT_EQ(document.results[0].metrics, (Metrics{{"top_1", 1}}));
  EXPECT_EQ(document.results[1].metrics, (Metrics{{"top_1", 0.75}, {"agreement", 0.75}}));
  EXPECT_EQ(exit_status(document.results[0]), 0);
  EXPECT_EQ(exit_status(document), 1);
  EXPECT_THAT(to_text(page_of(document)), HasSubstr("75.0"));
}

}  // namespace
}  // namespace nndyno
