// Reading and writing real files is tested end to end, against the formats' own Python packages.
#include "nndyno/formats/graph.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "nndyno/formats/onnx/tensor.h"

namespace nndyno {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

enum : ValueId { kX, kWeights, kScaled, kA, kB, kY };

// y = add(a, relu(a)), where a = conv(x, scale(weights)). The file lists the nodes backwards.
Graph residual() {
  Graph graph{.inputs = {kX}, .outputs = {kY}};
  for (const char* name : {"x", "weights", "scaled", "a", "b", "y"}) graph.values.push_back({.info = {.name = name}});
  graph.values[kWeights].constant = true;
  graph.nodes = {{"", "add", 0, {kA, kB}, {kY}},
                 {"", "relu", 1, {kA}, {kB}},
                 {"first", "conv", 2, {kX, kScaled}, {kA}},
                 {"", "scale", 3, {kWeights}, {kScaled}}};
  graph.connect();
  return graph;
}

std::vector<std::string> node_names(const Graph& graph, const Slice& slice) {
  std::vector<std::string> names;
  for (const NodeId id : slice.nodes) names.insert(names.end(), graph.nodes[id].name);
  return names;
}

TEST(Graph, SortsNodesAndKnowsWhatIsComputedFromWeightsAlone) {
  const Graph graph = residual();
  EXPECT_THAT(node_names(graph, Slice(graph, {.whole = true})), ElementsAre("scale#3", "first", "relu#1", "add#0"));
  EXPECT_THAT(graph.activations(), ElementsAre(kA, kB, kY));
}

TEST(Graph, RefusesACycle) {
  Graph graph = residual();
  graph.nodes[1].inputs.push_back(kY);
  EXPECT_THAT([&] { graph.connect(); }, ThrowsMessage<Error>(HasSubstr("cycle")));
}

TEST(Slice, KeepsOnlyWhatLiesBetweenItsInputsAndOutputs) {
  const Graph graph = residual();
  const Slice tail(graph, {.outputs = {kY}, .fed = {kA}});
  EXPECT_THAT(node_names(graph, tail), ElementsAre("relu#1", "add#0"));
  EXPECT_THAT(tail.inputs, ElementsAre(kA));
  const Slice head(graph, {.outputs = {kA}, .fed = {kB}});
  EXPECT_THAT(node_names(graph, head), ElementsAre("scale#3", "first"));
  EXPECT_THAT(head.inputs, ElementsAre(kX));
}

TEST(Slice, RenamesAnOutputThatIsAlsoFed) {
  const Slice apart(residual(), {.outputs = {kA, kB, kY}, .fed = {kA, kB, kY}});
  EXPECT_THAT(apart.inputs, ElementsAre(kX, kA, kB));
  EXPECT_THAT(apart.output_names, ElementsAre("a__computed", "b__computed", "y"));
}

// The bytes are what onnx.helper.make_tensor serialises.
Tensor tensor_from(const std::string& bytes) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "input_0.pb", bytes);
  return read_onnx_tensor(folder.path() / "input_0.pb");
}

TEST(OnnxTensor, ReadsTypedAndRawFields) {
  const std::vector<std::tuple<std::string, DType, std::vector<double>>> cases{
      {"\x08\x02\x10\x01\x22\x08\x00\x00\xc0\x3f\x00\x00\x00\xc0\x42\x01\x74"s, DType::float32, {1.5, -2}},
      {"\x08\x01\x10\x0b\x42\x01\x74\x52\x08\x00\x00\x00\x00\x00\x00\xd0\x3f"s, DType::float64, {0.25}},
      {"\x08\x02\x10\x0a\x2a\x05\x80\x7c\x80\x80\x03\x42\x01\x74"s, DType::float16, {1.5, -2}},
      {"\x08\x02\x10\x10\x2a\x05\xc0\x7f\x80\x80\x03\x42\x01\x74"s, DType::bfloat16, {1.5, -2}},
      {"\x08\x02\x10\x03\x2a\x0b\xfd\xff\xff\xff\xff\xff\xff\xff\xff\x01\x07\x42\x01\x74"s, DType::int8, {-3, 7}},
      {"\x08\x02\x10\x04\x2a\x04\xff\xff\x03\x01\x42\x01\x74"s, DType::uint16, {65535, 1}},
      {"\x08\x02\x10\x07\x3a\x0b\xfd\xff\xff\xff\xff\xff\xff\xff\xff\x01\x07\x42\x01\x74"s, DType::int64, {-3, 7}},
      {"\x08\x02\x10\x0c\x42\x01\x74\x5a\x06\x80\xd0\xac\xf3\x0e\x01"s, DType::uint32, {4000000000, 1}},
      {"\x08\x02\x10\x09\x2a\x02\x01\x00\x42\x01\x74"s, DType::bool_, {1, 0}},
      {"\x08\x01\x10\x0e\x22\x08\x00\x00\x80\x3f\x00\x00\x00\xc0\x42\x01\x74"s, DType::complex64, {1, -2}},
      {"\x08\x02\x10\x05\x42\x01\x74\x4a\x04\xfd\xff\x07\x00"s, DType::int16, {-3, 7}}};
  for (const auto& [bytes, dtype, numbers] : cases) {
    const Tensor tensor = tensor_from(bytes);
    EXPECT_EQ(tensor.info.name, "t");
    EXPECT_EQ(tensor.info.dtype, dtype);
    EXPECT_EQ(real_values(tensor), numbers) << name_of(dtype);
  }
  EXPECT_THAT(unpack_strings(tensor_from("\x08\x02\x10\x08\x32\x02\x61\x62\x32\x00\x42\x01\x74"s).data),
              ElementsAre("ab", ""));
}

TEST(OnnxTensor, DoesNotTakeASequenceForATensor) {
  EXPECT_EQ(tensor_from("\x0a\x01\x73\x10\x01\x1a\x07\x08\x01\x10\x03\x4a\x01\x01"s).info.dtype, DType::other);
}

TEST(OnnxTensor, SaysWhyItRefuses) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\x08\x02\x10\x16\x2a\x01\x21\x42\x01\x74"s, "a tensor of int4"},
      {"\x08\x03\x10\x05\x4a\x04\x61\x62\x63\x64"s, "needs 6 bytes but has 4"},
      {"\x08"s, "damaged"}};
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT([bytes = bytes] { tensor_from(bytes); },
                ThrowsMessage<Error>(AllOf(HasSubstr("input_0.pb"), HasSubstr(cause))));
  }
}

}  // namespace
}  // namespace nndyno
