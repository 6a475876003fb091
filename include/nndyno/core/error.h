// How a call fails, and how a caller follows or stops a long one.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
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

struct Progress {
  std::string activity;
  std::optional<double> fraction;
};

// How a caller follows a long job, and stops it. Each part may be left out.
struct Observer {
  std::function<void(const Progress&)> on_progress;
  std::function<void(const std::string&)> on_notice;
  const std::atomic<bool>* interrupt = nullptr;  // may be set from a signal handler

  void progress(std::string activity, std::optional<double> fraction = std::nullopt) const {
    if (on_progress) on_progress({std::move(activity), fraction});
  }
  void notice(const std::string& text) const {
    if (on_notice) on_notice(text);
  }
  bool interrupted() const { return interrupt != nullptr && *interrupt; }
  void throw_if_interrupted() const {
    if (interrupted()) throw Error(ErrorKind::interrupted, "interrupted");
  }
};

}  // namespace nndyno
