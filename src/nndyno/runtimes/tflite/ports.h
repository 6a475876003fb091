// What the file says of the first subgraph's inputs and outputs, and the C API does not.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno::runtimes::tflite {

struct Port {
  TensorInfo info;  // names and shape only
  int tensor = 0;
  int position = 0;  // in the subgraph's own list, whose order need not be the signature's
};

struct Ports {
  explicit Ports(ByteView verified_model);

  std::string signature;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  bool has_resources = false;
};

}  // namespace nndyno::runtimes::tflite
