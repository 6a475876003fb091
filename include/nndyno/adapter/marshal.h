// Translation between adapter.h's C structs and core's types, for both sides of the interface.
#pragma once

#include <algorithm>
#include <cstring>

#include "nndyno/adapter/adapter.h"
#include "nndyno/core/runtime.h"
#include "nndyno/core/tensor.h"

namespace nndyno::adapter {

// A struct from a writer of any version: what the writer did not know is zero.
template <class Struct>
Struct widened(const Struct* given) {
  Struct whole{};
  std::memcpy(&whole, given, std::min(given->struct_size, sizeof whole));
  return whole;
}

inline std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

// The C view of a tensor, valid while `info` and `data` are.
class TensorView {
 public:
  explicit TensorView(const TensorInfo& info, ByteView data = {});
  TensorView(TensorView&&) = default;

  const NndynoTensor* get() const { return &tensor_; }

 private:
  std::vector<const char*> dim_names_;
  std::vector<std::int64_t> zero_points_;
  NndynoTensor tensor_{};
};

// The C view of several tensors.
class TensorViews {
 public:
  TensorViews() = default;
  explicit TensorViews(const std::vector<Tensor>& tensors);
  explicit TensorViews(const std::vector<TensorInfo>& infos);

  const NndynoTensor* const* data() const { return pointers_.data(); }
  std::size_t size() const { return pointers_.size(); }

 private:
  std::vector<TensorView> views_;
  std::vector<const NndynoTensor*> pointers_;
};

TensorInfo info_of(const NndynoTensor& tensor);

inline ByteView data_of(const NndynoTensor& tensor) {
  return {static_cast<const std::byte*>(tensor.data), tensor.data_size};
}

inline std::span<const std::int64_t> dims_of(const NndynoTensor& tensor) {
  return {tensor.dims, static_cast<std::size_t>(std::max(tensor.rank, 0))};
}

std::vector<NndynoPair> pairs_of(const Settings& settings);
Settings settings_of(const NndynoPair* pairs, std::size_t count);

RuntimeInfo from_c(const NndynoDescription& description);
InForce from_c(const NndynoInForce& in_force);
OperatorTime from_c(const NndynoOperatorTime& time);

void send(const NndynoSink& sink, const RuntimeInfo& info);
void send(const NndynoSink& sink, const InForce& in_force);
void send(const NndynoSink& sink, const OperatorTime& time);
void send(const NndynoSink& sink, const TensorInfo& info, ByteView data = {});

}  // namespace nndyno::adapter
