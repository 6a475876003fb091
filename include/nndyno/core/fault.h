#pragma once

#include <vector>

#include "nndyno/core/error.h"
#include "nndyno/core/internal.h"

namespace nndyno {

// Why a worker did not do what it was asked.
struct Fault {
  ErrorKind kind = ErrorKind::failed;
  std::string message;
  std::optional<std::string> phase;
  std::optional<std::int64_t> iteration;  // which of that process's runs, warm-up included, counting from 1
  std::optional<std::string> signal;
  std::optional<std::int32_t> exit_code;
  std::optional<std::int64_t> runtime_code;
  std::optional<std::string> stderr_tail;
  std::optional<std::int64_t> thread;             // of a stress test, from 1; `iteration` is then that thread's
  std::optional<std::vector<std::string>> stack;  // innermost first
  NNDYNO_FIELDS(kind, message, phase, iteration, signal, exit_code, runtime_code, stderr_tail, thread, stack)
};

class WorkerError : public Error {
 public:
  explicit WorkerError(Fault fault) : Error(fault.kind, fault.message, fault.runtime_code), fault_(std::move(fault)) {}

  const Fault& fault() const { return fault_; }

 private:
  Fault fault_;
};

NNDYNO_INTERNAL inline Fault fault_of(const Error& error) {
  const auto* from_worker = dynamic_cast<const WorkerError*>(&error);
  if (from_worker != nullptr) return from_worker->fault();
  return {.kind = error.kind(), .message = error.what(), .runtime_code = error.runtime_code()};
}

}  // namespace nndyno
