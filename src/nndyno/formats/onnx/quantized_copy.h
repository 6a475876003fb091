// Which part of a float ONNX graph each part of its quantised copy stands for, by the habits of ONNX Runtime's
// quantiser. "Theirs" is the float graph, and "ours" the quantised one.
#pragma once

#include <map>

#include "nndyno/formats/graph.h"
#include "nndyno/formats/mixer.h"

namespace nndyno {

// A tensor that both graphs have. Ours may have it in several forms, with conversions between them.
struct Joint {
  ValueId theirs = 0;
  ValueId made = 0;  // the form before any conversion
  bool integers = false;
  std::vector<ValueId> dequantized;
  std::optional<NodeId> scaled_by;  // of integers: the operator that states their scale

  // What computes it from the earlier joints, constants included.
  std::set<NodeId> their_nodes;
  std::set<NodeId> our_nodes;
  std::set<std::size_t> reads;

  std::optional<std::size_t> layer;    // if that is a quantised layer
  std::optional<std::size_t> follows;  // if it is quantised only because this joint is, as after a Reshape
};

// What becomes of a joint.
struct JointFate {
  bool in_float = false;  // their nodes compute it
  bool rounded = false;   // a quantised layer needs it so
};

class QuantizedCopy {
 public:
  // Throws bad_input for a pair that it cannot follow.
  QuantizedCopy(const Graph& theirs, const Graph& ours);

  std::vector<JointFate> fates(const LayerSet& in_float) const;
  std::set<LayerSet> groups() const;
  // The joints of Mixer::waypoints.
  std::vector<std::size_t> waypoints() const;

  std::vector<Joint> joints;  // in running order
  std::map<ValueId, std::size_t> their_joints;
  std::vector<QuantizedLayer> layers;

 private:
  void find_joints();
  void trace(Joint& joint) const;
  std::set<NodeId> quantized_operators() const;
  void find_layers();
  QuantizedLayer describe(const std::set<NodeId>& operators, const std::set<NodeId>& their_nodes) const;
  std::optional<ValueId> quantized_weights(const Node& node) const;
  std::size_t origin_of(std::size_t joint) const;

  const Graph& theirs_;
  const Graph& ours_;
  std::map<std::string, ValueId> their_values_;
  std::map<std::string, NodeId> their_node_names_;
  std::map<ValueId, std::size_t> our_joints_;  // of every form
};

}  // namespace nndyno
