#include "nndyno/runtimes/litert/buffers.h"

#include <algorithm>
#include <utility>

namespace nndyno::runtimes::litert {
namespace {

// A GPU's dense buffer has one stride of 0.
bool is_padded(const Api& api, c::Requirements* requirements) {
  int count = 0;
  const std::uint32_t* strides = api.GetTensorBufferRequirementsStrides.get(requirements, &count);
  return std::any_of(strides, strides + count, [](std::uint32_t stride) { return stride != 0; });
}

}  // namespace

Buffers::~Buffers() {
  for (c::Buffer* buffer : handles_) {
    if (buffer != nullptr) api_.DestroyTensorBuffer(buffer);
  }
}

void Buffers::allocate(std::size_t index, const TensorInfo& info, std::size_t capacity, c::Requirements* requirements) {
  const c::TensorType type = type_of(info.dtype, info.shape);
  // A dense copy would put the numbers in the wrong places, and vendors do not agree on what their strides mean.
  if (requirements != nullptr && is_padded(api_, requirements))
    throw Error(ErrorKind::unsupported,
                "the accelerator wants '" + info.name + "' in a padded buffer, which nndyno cannot fill");
  c::Buffer* const buffer =
      requirements != nullptr
          ? api_.CreateManagedTensorBufferFromRequirements.get(environment_, &type, requirements)
          : api_.CreateManagedTensorBuffer.get(environment_, c::kHostMemory, &type, std::max<std::size_t>(capacity, 1));
  if (c::Buffer* const old = std::exchange(handles_[index], buffer)) api_.DestroyTensorBuffer(old);
  capacities_[index] = capacity;
}

}  // namespace nndyno::runtimes::litert
