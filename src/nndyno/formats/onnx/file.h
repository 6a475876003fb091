// An ONNX file taken apart where it lies. Only small messages are parsed, so weights are neither read nor copied, and
// what is written back is the bytes that were there.
#pragma once

#include <onnx-ml.pb.h>

#include <functional>

#include "nndyno/core/records.h"
#include "nndyno/formats/format.h"
#include "nndyno/os/file.h"

namespace nndyno {

struct WireField {
  int number = 0;
  ByteView whole;
  std::optional<ByteView> message;  // of a field that has a length
};

// Visits a message's fields without reading into them. Returns false if one is not whole.
bool for_each_wire_field(ByteView bytes, const std::function<void(const WireField&)>& visit);

struct OnnxInitializer {
  onnx::TensorProto header;  // all but the data
  ByteView bytes;
};

struct OnnxFile {
  explicit OnnxFile(const Path& model_path);

  template <class Message>
  Message parse(ByteView bytes) const {
    Message message;
    merge(bytes, message);
    return message;
  }
  void merge(ByteView bytes, google::protobuf::MessageLite& into) const;

  Path path;
  FileBytes file;
  onnx::ModelProto model;  // all but the graph
  onnx::GraphProto graph;  // all but the nodes and initializers
  std::vector<ByteView> nodes;
  std::vector<OnnxInitializer> initializers;
};

// Visits a node and then those in its subgraphs, and every tensor that any of them holds.
void walk(onnx::NodeProto& node, const std::function<void(onnx::NodeProto&)>& visit_node,
          const std::function<void(onnx::TensorProto&)>& visit_tensor);

bool is_quantized_operator(std::string_view type);
// The place among an operator's inputs of its output's scale. The zero point follows it.
std::optional<int> output_scale_place(const std::string& type);
void count_operator(ModelSummary& summary, const std::string& domain, const std::string& type);

// MatMulNBits' attribute, which allows its activations a narrower type.
inline constexpr std::string_view kAccuracyLevel = "accuracy_level";
void note_accuracy_level(ModelSummary& summary, std::int64_t level);

struct ExternalData {
  std::string location;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> length;
};
std::optional<ExternalData> external_data(const onnx::TensorProto& tensor);

// Moves a tensor's external data into the message.
void inline_data(onnx::TensorProto& tensor, const Path& model_path);

std::string onnx_type_name(std::int32_t type);
std::int32_t onnx_type(DType dtype);
TensorInfo info_of(const onnx::ValueInfoProto& value);
// Gives the value that type and shape.
void describe(const TensorInfo& info, onnx::ValueInfoProto& value);
Tensor tensor_of(onnx::TensorProto tensor, const Path& source);

// For each of a file's nodes, the PyTorch module that it came from.
std::vector<std::optional<std::string>> modules_of(const std::vector<onnx::NodeProto>& nodes, const OnnxFile& file);

std::unique_ptr<GraphFile> open_onnx_graph(const Path& path, const std::string& signature);
std::vector<CountedLayer> count_onnx_work(const Path& path, const std::string& signature,
                                          const std::vector<Tensor>& inputs);
std::unique_ptr<Mixer> open_onnx_mixer(const Path& reference, const Path& quantized);

}  // namespace nndyno
