#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "nndyno/core/fields.h"

namespace nndyno {

// bad_input: the user's file, flag or option is wrong. unsupported: the runtime or accelerator declines a valid
// model. failed: it tried, and reported an error. disconnected: the device cannot be reached, or no longer.
NNDYNO_ENUM(ErrorKind, bad_input, unsupported, failed, crashed, hung, interrupted, disconnected)

// The message names the thing, the cause and, where there is one, the next step.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::optional<std::int64_t> runtime_code = std::nullopt)
      : std::runtime_error(message), kind_(kind), runtime_code_(runtime_code) {}

  ErrorKind kind() const { return kind_; }
  std::optional<std::int64_t> runtime_code() const { return runtime_code_; }

  // It says nothing of the model or the runtime, and nothing more can be run.
  bool ends_run() const { return kind_ == ErrorKind::interrupted || kind_ == ErrorKind::disconnected; }

 private:
  ErrorKind kind_;
  std::optional<std::int64_t> runtime_code_;
};

inline Error bad_input(const std::string& message) { return {ErrorKind::bad_input, message}; }

}  // namespace nndyno
