#include "loop.h"
#include "nndyno/runtimes/litert/api.h"

int main(int /*argc*/, char** argv) {
  using namespace nndyno::runtimes::litert;
  const Api api(argv[1]);  // only for its table of functions
  const nndyno::FileBytes file(argv[2]);
  const c::EnvironmentOption cpu_only(c::EnvironmentOption::accelerators, std::int64_t{c::cpu});
  auto* const environment = api.CreateEnvironment.get(1, &cpu_only);
  auto* const model = api.CreateModelFromBuffer.get(environment, file.bytes().data(), file.bytes().size());
  auto* const options = api.CreateOptions.get();
  api.SetOptionsHardwareAccelerators(options, c::cpu);
  auto* const compiled = api.CreateCompiledModel.get(environment, model, options);

  const c::TensorType type{.element = 1, .layout = {.rank = 2, .dimensions = {1, 4}}};
  c::Buffer* buffers[3] = {};
  for (c::Buffer*& buffer : buffers) {
    void* data = nullptr;
    buffer = api.CreateManagedTensorBuffer.get(environment, c::kHostMemory, &type, 4 * sizeof(float));
    api.LockTensorBuffer(buffer, &data, c::write);
    std::fill_n(static_cast<float*>(data), 4, 1.0F);
    api.UnlockTensorBuffer(buffer);
  }
  print_median(argv[3], [&] { return api.RunCompiledModel.attempt(compiled, 0, 2, buffers, 1, buffers + 2) == 0; });
}
