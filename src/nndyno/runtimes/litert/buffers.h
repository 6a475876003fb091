// The buffers that a run reads and writes.
#pragma once

#include "nndyno/runtimes/common/tflite_format.h"
#include "nndyno/runtimes/litert/graph.h"

namespace nndyno::runtimes::litert {

class Buffers {
 public:
  Buffers(const Api& api, c::Environment* environment, std::size_t count)
      : api_(api), environment_(environment), handles_(count), capacities_(count) {}
  Buffers(const Buffers&) = delete;
  ~Buffers();

  c::Buffer** handles() { return handles_.data(); }
  std::size_t size() const { return handles_.size(); }
  std::size_t capacity(std::size_t index) const { return capacities_[index]; }

  // In whatever memory the accelerator wants, or with no `requirements` in the host's.
  void allocate(std::size_t index, const TensorInfo& info, std::size_t capacity, c::Requirements* requirements);

  template <class Use>
  void with_memory(std::size_t index, c::LockMode mode, Use use) const {
    void* memory = nullptr;
    api_.LockTensorBuffer(handles_[index], &memory, mode);
    use(std::span(static_cast<std::byte*>(memory), capacities_[index]));
    api_.UnlockTensorBuffer(handles_[index]);
  }

 private:
  const Api& api_;
  c::Environment* environment_;
  std::vector<c::Buffer*> handles_;
  std::vector<std::size_t> capacities_;
};

}  // namespace nndyno::runtimes::litert
