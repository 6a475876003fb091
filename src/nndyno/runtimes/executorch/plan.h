// What a method's plan in the file says, and ExecuTorch's API does not.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno::runtimes::pte {

// "xnnpack" for XnnpackBackend.
std::string accelerator_name(std::string_view backend);

struct Instruction {
  std::string type;             // the operator or the backend; empty for a move or a jump
  std::string accelerator;      // "portable" for an operator
  std::vector<bool> is_result;  // for each of a delegate's arguments

  bool is_delegate() const { return !type.empty() && accelerator != "portable"; }
  // Unlike views and arithmetic on sizes, which no backend is expected to take.
  bool computes() const { return !type.empty() && !type.starts_with("executorch_prim::"); }
};

struct Plan {
  std::vector<std::vector<Instruction>> chains;
  std::vector<bool> bounded_inputs;
  std::vector<bool> bounded_outputs;
};

// `program` must have been verified.
Plan read_plan(ByteView program, std::size_t method);

}  // namespace nndyno::runtimes::pte
