// The outputs of one ONNX node, from what is known of its inputs.
#pragma once

#include "nndyno/formats/onnx/file.h"
#include "nndyno/formats/shape_rules.h"
#include "nndyno/formats/work.h"

namespace nndyno::shapes {

struct OnnxCall {
  const onnx::NodeProto& node;
  std::vector<Known> inputs;

  bool is(std::string_view types) const;
  bool has(int input) const { return input < node.input_size() && !node.input(input).empty(); }
  const Shape& dims(std::size_t input) const { return inputs.at(input).dims(); }

  const onnx::AttributeProto* attribute(std::string_view name) const;
  std::int64_t number(std::string_view name, std::int64_t otherwise = 0) const;
  std::string text(std::string_view name) const;
  // From the attribute, or from the input to which later opsets have moved it.
  std::optional<Shape> list(std::string_view name, int input = INT32_MAX) const;
};

// The first few of its outputs. Throws Unknown.
std::vector<Known> outputs_of(const OnnxCall& call);

// An operator that multiplies and adds.
struct OnnxProduct {
  Product kind;
  int weights = 1;  // the place of its second factor among the inputs
};
std::optional<OnnxProduct> product_in(const OnnxCall& call);

// 0 for an operator that is known to have no products. Throws Unknown.
std::int64_t macs_of(const OnnxCall& call, const Known& output);

}  // namespace nndyno::shapes
