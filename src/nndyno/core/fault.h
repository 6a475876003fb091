#pragma once

#include "nndyno/core/records.h"

namespace nndyno {

class WorkerError : public Error {
 public:
  explicit WorkerError(Fault fault) : Error(fault.kind, fault.message, fault.runtime_code), fault_(std::move(fault)) {}

  const Fault& fault() const { return fault_; }

 private:
  Fault fault_;
};

inline Fault fault_of(const Error& error) {
  const auto* from_worker = dynamic_cast<const WorkerError*>(&error);
  if (from_worker != nullptr) return from_worker->fault();
  return {.kind = error.kind(), .message = error.what(), .runtime_code = error.runtime_code()};
}

}  // namespace nndyno
