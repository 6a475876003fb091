#include "nndyno/runtimes/litert/buffers.h"

#include <utility>

namespace nndyno::runtimes::litert {

Buffers::~Buffers() {
  for (c::Buffer* buffer : handles_) {
    if (buffer != nullptr) api_.DestroyTensorBuffer(buffer);
  }
}

void Buffers::allocate(std::size_t index, const TensorInfo& info, std::size_t capacity, c::Requirements* requirements) {
  const c::TensorType type = type_of(info.dtype, info.shape);
  c::Buffer* const buffer =
      requirements != nullptr
          ? api_.CreateManagedTensorBufferFromRequirements.get(environment_, &type, requirements)
          : api_.CreateManagedTensorBuffer.get(environment_, c::kHostMemory, &type, std::max<std::size_t>(capacity, 1));
  if (c::Buffer* const old = std::exchange(handles_[index], buffer)) api_.DestroyTensorBuffer(old);
  capacities_[index] = capacity;
}

}  // namespace nndyno::runtimes::litert
