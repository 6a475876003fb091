// A parsed model, seen through one of its signatures.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/litert/api.h"

namespace nndyno::runtimes::litert {

Shape shape_of(const c::Layout& layout);
c::TensorType type_of(DType dtype, std::span<const std::int64_t> shape);

class Graph {
 public:
  Graph(const Api& api, c::Environment* environment, const adapter::LoadRequest& request);

  c::Model* model() const { return model_.get(); }
  c::Index signature() const { return signature_; }
  std::string signature_name() const { return signature_names_[signature_]; }
  bool has_other_signatures() const { return signature_names_.size() > 1; }
  const std::vector<TensorInfo>& inputs() const { return inputs_; }
  const std::vector<TensorInfo>& outputs() const { return outputs_; }
  std::size_t operator_count() const { return operator_count_; }  // in the signature's own subgraph
  bool has_state() const { return has_state_; }

  c::Index signature_named(const std::string& name) const;
  std::vector<TensorInfo> inputs_of(c::Index signature) const;
  std::vector<TensorInfo> outputs_of(c::Index signature) const;

  // That of the operator's first output; empty for a node that is not in the file, as a delegate's is.
  std::string operator_name(c::Index subgraph, c::Index node) const;

 private:
  void load(c::Environment* environment, ByteView bytes);
  void choose_signature(const std::optional<std::string>& name);
  TensorInfo describe(c::Tensor* tensor, const char* name) const;
  bool uses_resources() const;

  const Api& api_;
  Bytes private_copy_;
  Owned<c::Model> model_{nullptr, api_.DestroyModel};
  std::vector<std::string> signature_names_;
  c::Index signature_ = 0;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  std::size_t operator_count_ = 0;
  bool has_state_ = false;
};

}  // namespace nndyno::runtimes::litert
