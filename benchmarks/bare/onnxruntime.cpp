#include <onnxruntime_c_api.h>

#include "loop.h"
#include "nndyno/runtimes/common/library.h"

int main(int /*argc*/, char** argv) {
  const nndyno::runtimes::Library library(argv[1]);
  const OrtApi& api = *library.function<decltype(OrtGetApiBase)>("OrtGetApiBase")()->GetApi(ORT_API_VERSION);
  const auto ok = [](OrtStatus* status) { require(status == nullptr); };
  OrtEnv* environment = nullptr;
  OrtSessionOptions* options = nullptr;
  OrtSession* session = nullptr;
  OrtAllocator* allocator = nullptr;
  ok(api.CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bare", &environment));
  ok(api.DisableTelemetryEvents(environment));
  ok(api.CreateSessionOptions(&options));
  ok(api.SetIntraOpNumThreads(options, 1));
  ok(api.CreateSession(environment, argv[2], options, &session));
  ok(api.GetAllocatorWithDefaultOptions(&allocator));

  const char* const names[] = {"a", "b", "sum"};
  const std::int64_t shape[] = {1, 4};
  OrtValue* values[3] = {};
  for (OrtValue*& value : values) {
    void* data = nullptr;
    ok(api.CreateTensorAsOrtValue(allocator, shape, 2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
    ok(api.GetTensorMutableData(value, &data));
    std::fill_n(static_cast<float*>(data), 4, 1.0F);
  }
  print_median(argv[3],
               [&] { return api.Run(session, nullptr, names, values, 2, names + 2, 1, values + 2) == nullptr; });
  api.ReleaseSession(session);
  api.ReleaseEnv(environment);
}
