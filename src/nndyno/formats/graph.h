// One small model of a graph, for ONNX, TFLite and OpenVINO. It knows how operators connect, not what they do.
#pragma once

#include <iosfwd>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nndyno/core/tensor.h"
#include "nndyno/formats/model_file.h"

namespace nndyno {

using ValueId = std::size_t;  // an index into Graph::values
using NodeId = std::size_t;   // an index into Graph::nodes

struct Value {
  TensorInfo info;        // the name is unique; ONNX seldom states the type and shape of an intermediate
  bool is_tensor = true;  // and not a sequence or a resource handle
  bool constant = false;  // weights, or computed from weights alone
  std::optional<NodeId> producer;
  std::vector<NodeId> consumers;
};

struct Node {
  std::string name;  // "TYPE#POSITION" where the file gives none
  std::string type;
  std::size_t position = 0;     // in the file
  std::vector<ValueId> inputs;  // with what its subgraphs read from outside
  std::vector<ValueId> outputs;
  bool quantized = false;
  std::optional<std::string> module_;  // the PyTorch module that it was exported from
};

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;  // in an order in which they can run
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  // The tensors that nodes compute from the inputs, in order.
  std::vector<ValueId> activations() const;

  // Orders the nodes, and fills in what follows from their inputs and outputs. A reader calls it last.
  void connect();
};

// A model to be made from a graph.
struct Cut {
  std::vector<ValueId> outputs;
  std::set<ValueId> fed;    // their consumers read new inputs, of the type and shape in Value::info
  bool whole = false;       // keep every node and input, needed or not
  bool standalone = false;  // one file, with only the weights that it needs; ONNX and TFLite only
};

// What a cut keeps.
struct Slice {
  std::vector<NodeId> nodes;
  std::vector<ValueId> inputs;
  std::vector<std::string> output_names;  // a value that is an input too has another name as an output

  Slice(const Graph& graph, const Cut& cut);
};

class GraphFile {
 public:
  // `signature` picks one of a TFLite model's graphs; the default is the first. Null where the runtime shows the
  // layers. Throws for a .ort.
  static std::unique_ptr<GraphFile> open(const ModelFile& model, const std::string& signature = "");
  virtual ~GraphFile() = default;

  // Whatever `graph` does not describe is carried over as it is. Unless the cut is standalone, the result needs the
  // model's file name, and its external files beside it.
  virtual void write(const Cut& cut, std::ostream& out) const = 0;

  Graph graph;
};

}  // namespace nndyno
