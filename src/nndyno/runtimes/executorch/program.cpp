#include "nndyno/runtimes/executorch/program.h"

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/executorch/values.h"

namespace nndyno::runtimes::pte {
namespace {

// A file that cannot be read is at fault, whatever the code.
template <class T>
T parsed(et::Result<T> result, const std::string& what) {
  try {
    return checked(std::move(result));
  } catch (const Error& error) {
    throw Error(ErrorKind::bad_input, "ExecuTorch cannot read " + what + ": " + error.what(), error.runtime_code());
  }
}

std::vector<et::Span<std::uint8_t>> plan_memory(const et::MethodMeta& meta,
                                                std::vector<std::vector<std::uint8_t>>& buffers) {
  std::vector<et::Span<std::uint8_t>> spans;
  for (std::size_t i = 0; i < meta.num_memory_planned_buffers(); ++i) {
    const std::size_t size = checked(meta.memory_planned_buffer_size(i));
    spans.emplace_back(buffers.emplace_back(size + kOverread).data(), size);
  }
  return spans;
}

}  // namespace

Program::Weights::Weights(const Path& path, bool mmap)
    : file(path, mmap ? FileBytes::Access::map : FileBytes::Access::copy),
      loader(file.bytes().data(), file.bytes().size()),
      map(parsed(extension::FlatTensorDataMap::load(&loader), path)) {}

Program::Program(const adapter::LoadRequest& request)
    : loader_(request.bytes.data(), request.bytes.size()),
      program_(parsed(et::Program::load(&loader_, et::Program::Verification::InternalConsistency), "it")),
      method_name_(request.text("method").value_or("forward")) {
  std::vector<std::string> methods(program_.num_methods());
  for (std::size_t i = 0; i < methods.size(); ++i) methods[i] = checked(program_.get_method_name(i));
  const auto method = std::ranges::find(methods, method_name_);
  if (method == methods.end()) {
    throw Error(ErrorKind::bad_input, unknown_name("method", method_name_, methods),
                static_cast<std::int64_t>(et::Error::InvalidArgument));
  }
  plan_ = read_plan(request.bytes, method - methods.begin());
  load_weights(request);
}

void Program::load_weights(const adapter::LoadRequest& request) {
  auto files = files_in_option(request, "weights");
  const Path beside = Path(request.path).replace_extension(".ptd");
  if (files.empty() && std::filesystem::exists(beside)) files.push_back(beside);
  if (files.empty()) return;
  std::vector<const et::NamedDataMap*> maps;
  for (const Path& file : files) {
    maps.push_back(&weights_.emplace_back(file, request.mmap).map);
    weight_files_.push_back(file.filename());
  }
  all_weights_.emplace(checked(extension::merged_data_map::MergedDataMap::load({maps.data(), maps.size()})));
}

et::Method Program::load_method(et::MemoryManager& memory, et::EventTracer* tracer) const {
  auto method = program_.load_method(method_name_.c_str(), &memory, tracer, all_weights_ ? &*all_weights_ : nullptr);
  try {
    return checked(std::move(method));
  } catch (const Error& error) {
    if (all_weights_ || !mentions_any(error.what(), {"data_map", "named data", "external"})) throw;
    throw Error(ErrorKind::bad_input, std::string("its weights are in a .ptd file; give weights=FILE: ") + error.what(),
                error.runtime_code());
  }
}

Instance::Instance(const Program& program, et::EventTracer* tracer)
    : spans_(plan_memory(program.meta(), planned_)),
      planned_allocator_({spans_.data(), spans_.size()}),
      memory_(&allocator_, &planned_allocator_, &scratch_allocator_),
      inputs_(program.meta().num_inputs()),
      method_(program.load_method(memory_, tracer)) {
  place_outputs(program.meta());
}

// An output that was exported without memory needs ours, unless it is a constant and has its own.
void Instance::place_outputs(const et::MethodMeta& meta) {
  for (std::size_t i = 0; i < meta.num_outputs(); ++i) {
    const et::EValue& output = method_.get_output(i);
    if (!output.isTensor() || output.toTensor().const_data_ptr() != nullptr) continue;
    const et::TensorInfo info = checked(meta.output_tensor_meta(i));
    if (info.is_memory_planned()) continue;
    check(method_.set_output_data_ptr(outputs_.emplace_back(info.nbytes() + kOverread).data(), info.nbytes(), i));
  }
}

}  // namespace nndyno::runtimes::pte
