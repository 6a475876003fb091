// A .pte with its .ptd files, and one of its methods, loaded.
#pragma once

#include <executorch/extension/data_loader/buffer_data_loader.h>
#include <executorch/extension/flat_tensor/flat_tensor_data_map.h>
#include <executorch/extension/memory_allocator/malloc_memory_allocator.h>
#include <executorch/extension/named_data_map/merged_data_map.h>
#include <executorch/runtime/executor/program.h>

#include <list>

#include "nndyno/adapter/implement.h"
#include "nndyno/os/file.h"
#include "nndyno/runtimes/executorch/api.h"
#include "nndyno/runtimes/executorch/plan.h"

namespace nndyno::runtimes::pte {

namespace extension = executorch::extension;

class Program {
 public:
  explicit Program(const adapter::LoadRequest& request);

  const std::string& method_name() const { return method_name_; }
  et::MethodMeta meta() const { return checked(program_.method_meta(method_name_.c_str())); }
  const Plan& plan() const { return plan_; }
  const std::vector<std::string>& weight_files() const { return weight_files_; }

  et::Method load_method(et::MemoryManager& memory, et::EventTracer* tracer) const;

 private:
  struct Weights {
    Weights(const Path& path, bool mmap);

    FileBytes file;
    extension::BufferDataLoader loader;
    extension::FlatTensorDataMap map;
  };

  void load_weights(const adapter::LoadRequest& request);

  extension::BufferDataLoader loader_;
  et::Program program_;
  std::string method_name_;
  Plan plan_;
  std::vector<std::string> weight_files_;
  std::list<Weights> weights_;
  std::optional<extension::merged_data_map::MergedDataMap> all_weights_;
};

// A method and all the memory that it points into.
class Instance {
 public:
  Instance(const Program& program, et::EventTracer* tracer);

  et::Method& method() { return method_; }
  Bytes& input_storage(std::size_t index) { return inputs_[index]; }

 private:
  void place_outputs(const et::MethodMeta& meta);

  std::vector<std::vector<std::uint8_t>> planned_;
  std::vector<et::Span<std::uint8_t>> spans_;
  et::HierarchicalAllocator planned_allocator_;
  extension::MallocMemoryAllocator allocator_;
  extension::MallocMemoryAllocator scratch_allocator_;
  et::MemoryManager memory_;
  std::vector<Bytes> inputs_;
  std::vector<Bytes> outputs_;
  et::Method method_;
};

}  // namespace nndyno::runtimes::pte
