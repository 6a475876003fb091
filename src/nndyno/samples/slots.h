// A model's inputs, as flags and a sample narrow them down one by one.
#pragma once

#include "nndyno/result/document.h"
#include "nndyno/samples/prepare/prepare.h"

namespace nndyno {

struct Slot {
  TensorInfo info;
  std::optional<Prepared> given;
  std::optional<std::string> fill;
};

class Slots {
 public:
  // With the options' shapes and dimensions. A flag that names nothing is an error, or with `other_models` a warning.
  Slots(const std::vector<TensorInfo>& declared, const InputOptions& options, bool other_models);

  // Null, or an error, if there is no such input.
  Slot* find(std::string_view flag, const std::string& name);
  // The first without a sample that suits, or else the first without one.
  Slot* next_free(const std::string& source, const std::function<bool(const TensorInfo&)>& suits);

  void give(Slot& slot, Prepared prepared);
  void set_fill(const std::string& name, const std::string& fill);

  // A named dimension that has its size in one input gets it in the others.
  void share_dimensions();
  void bind_dim(const std::string& name, std::int64_t size);
  std::vector<TensorInfo> infos() const;

  const std::vector<TensorInfo>& declared;
  std::vector<Slot> all;
  std::vector<Warning> warnings;

  // It is only a warning if the flag may be meant for another model.
  void refuse(std::string_view flag, const std::string& problem, const std::string& advice = "");

 private:
  void settle(Slot& slot, const Shape& shape);

  bool other_models_;
  std::map<std::string, std::int64_t> shared_dims_;
};

// The inputs with the shapes and dimensions that the options give. The rest stay dynamic.
std::vector<TensorInfo> shaped_inputs(const std::vector<TensorInfo>& declared, const InputOptions& options);

}  // namespace nndyno
