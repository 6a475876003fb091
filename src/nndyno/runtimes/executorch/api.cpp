#include "nndyno/runtimes/executorch/api.h"

#include <mutex>

#include "nndyno/core/error.h"
#include "nndyno/runtimes/common/complaints.h"

// The wheel exports these but leaves out their header.
namespace executorch::extension::threadpool {
class ThreadPool {
 public:
  std::size_t get_thread_count() const;
  bool _unsafe_reset_threadpool(std::uint32_t count);
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool

namespace nndyno::runtimes::pte {
namespace {

using executorch::extension::threadpool::get_threadpool;

ErrorKind kind_of(et::Error code) {
  switch (code) {
    case et::Error::NotSupported:
    case et::Error::NotImplemented:
    case et::Error::OperatorMissing:
    case et::Error::DelegateInvalidCompatibility:
      return ErrorKind::unsupported;
    case et::Error::InvalidProgram:
    case et::Error::InvalidExternalData:
      return ErrorKind::bad_input;
    default:
      return ErrorKind::failed;
  }
}

}  // namespace

void fail(et::Error code) {
  const std::string reason = take_complaints();
  const std::string name = et::to_string(code);
  throw Error(kind_of(code), reason.empty() ? name : reason + " (" + name + ")", static_cast<std::int64_t>(code));
}

std::size_t thread_count() { return get_threadpool()->get_thread_count(); }

std::size_t own_thread_count() {
  static const std::size_t count = thread_count();
  return count;
}

std::shared_ptr<const void> claim_threads(int count) {
  static std::mutex mutex;
  static const auto claim = std::make_shared<int>();
  const std::scoped_lock lock(mutex);
  if (*claim != count) {
    // Compiled delegates point into the pool that a reset destroys.
    if (claim.use_count() > 1) throw bad_input("ExecuTorch's models in one process must have the same threads");
    own_thread_count();
    get_threadpool()->_unsafe_reset_threadpool(count);
    *claim = count;
  }
  return claim;
}

}  // namespace nndyno::runtimes::pte
