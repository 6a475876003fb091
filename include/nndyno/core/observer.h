#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "nndyno/core/error.h"

namespace nndyno {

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
