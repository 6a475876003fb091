// The GPU delegate. See phone.h.
#include <dlfcn.h>

#include "phone.h"

namespace {

thread_local bool has_gl_context = false;
bool uses_gl = false;

}  // namespace

extern "C" {

classic::GpuOptions TfLiteGpuDelegateOptionsV2Default() { return {.flags = 1, .max_partitions = 1}; }
classic::Delegate* TfLiteGpuDelegateV2Create(const classic::GpuOptions* o) {
  delegate_log() << "fp16=" << o->precision_loss_allowed << " priority=" << o->priorities[0] << " flags=" << o->flags
                 << " preference=" << o->preference << " partitions=" << o->max_partitions
                 << " cache=" << or_none(o->serialization_dir) << '\n';
  has_gl_context = uses_gl = (o->flags & classic::GpuOptions::opengl_only) != 0;
  return TfLiteXNNPackDelegateCreate(nullptr);
}
void TfLiteGpuDelegateV2Delete(classic::Delegate* delegate) { TfLiteXNNPackDelegateDelete(delegate); }

// Only the adapter's own look-up finds this, so only where this file is named as the runtime. The words are those of
// tflite/delegates/gpu/delegate.cc.
classic::Status TfLiteInterpreterInvoke(classic::Interpreter* interpreter) {
  if (uses_gl && !has_gl_context) {
    std::fputs("ERROR: TfLiteGpuDelegate Invoke: GpuDelegate must run on the same thread where it was initialized.\n",
               stderr);
    return 1;
  }
  return reinterpret_cast<decltype(&TfLiteInterpreterInvoke)>(::dlsym(RTLD_NEXT, __func__))(interpreter);
}
}
