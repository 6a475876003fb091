// NNAPI and a vendor's delegate. See phone.h.
#include <dlfcn.h>

#include "phone.h"

namespace {

constexpr const char* kDevices[] = {"acme-DSP", "nnapi-reference"};
std::int64_t feature_level = 31;

}  // namespace

extern "C" {

classic::NnapiOptions TfLiteNnapiDelegateOptionsDefault() { return {.preference = -1, .max_partitions = 3}; }
classic::Delegate* TfLiteNnapiDelegateCreate(const classic::NnapiOptions* o) {
  delegate_log() << "name=" << or_none(o->accelerator_name) << " disallow_cpu=" << o->disallow_cpu
                 << " fp16=" << o->allow_fp16 << " preference=" << o->preference << " partitions=" << o->max_partitions
                 << " cache=" << or_none(o->cache_dir) << " token=" << or_none(o->model_token)
                 << " supported=" << (o->support_library == &feature_level) << '\n';
  return TfLiteXNNPackDelegateCreate(nullptr);
}
void TfLiteNnapiDelegateDelete(classic::Delegate* delegate) { TfLiteXNNPackDelegateDelete(delegate); }

int ANeuralNetworks_getDeviceCount(std::uint32_t* count) { return *count = std::size(kDevices), 0; }
int ANeuralNetworks_getDevice(std::uint32_t index, const void** device) { return *device = kDevices[index], 0; }
int ANeuralNetworksDevice_getName(const char* device, const char** name) { return *name = device, 0; }
int ANeuralNetworksDevice_getType(const char* device, std::int32_t* type) { return *type = *device == 'a' ? 4 : 2, 0; }
int ANeuralNetworksDevice_getVersion(const char*, const char** version) { return *version = "1.3", 0; }
std::int64_t* ANeuralNetworks_getSLDriverImpl() { return &feature_level; }

// With $CLASSIC_EAGER it is a build that applies XNNPACK unasked.
classic::Status TfLiteInterpreterModifyGraphWithDelegate(classic::Interpreter*, classic::Delegate*);
classic::Status TfLiteInterpreterAllocateTensors(classic::Interpreter* interpreter) {
  if (std::getenv("CLASSIC_EAGER") != nullptr)
    TfLiteInterpreterModifyGraphWithDelegate(interpreter, TfLiteXNNPackDelegateCreate(nullptr));
  return reinterpret_cast<decltype(&TfLiteInterpreterAllocateTensors)>(::dlsym(RTLD_NEXT, __func__))(interpreter);
}

classic::Delegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values, std::size_t count,
                                                 void (*complain)(const char*)) {
  for (std::size_t i = 0; i < count; ++i) {
    delegate_log() << keys[i] << '=' << values[i] << '\n';
    if (std::string_view(keys[i]) == "refuse") return complain(values[i]), nullptr;
  }
  return TfLiteXNNPackDelegateCreate(nullptr);
}
void tflite_plugin_destroy_delegate(classic::Delegate* delegate) { TfLiteXNNPackDelegateDelete(delegate); }
}
