#pragma once

#include <map>

#include "nndyno/device/options.h"
#include "nndyno/device/target.h"
#include "nndyno/device/worker.h"

namespace nndyno {

// A worker with a runtime open in it.
struct RuntimeWorker {
  Worker worker;
  RuntimeInfo runtime;
};

// The machine on which models run.
class Device {
 public:
  explicit Device(DeviceOptions options);
  Device(const Device&) = delete;

  const std::string& name() const { return options_.name; }
  const Observer& observer() const { return options_.observer; }
  bool offline() const { return options_.offline; }

  // Fresh readings.
  Machine probe();

  // Installs the target's runtime if it is missing, so that no time budget pays for the download.
  void provide(const Target& target);

  RuntimeWorker start(const Target& target);

  // Replaces this process with a worker that does the job by itself.
  [[noreturn]] void become_worker(const Target& target, protocol::Stress stress, Duration duration);

  // What the target's runtime says of itself.
  const RuntimeInfo& describe(const Target& target);

  // The path at which a worker finds this file of the host's.
  std::string stage(const Path& file);

 private:
  struct Provision {
    protocol::Open open;
    Settings environment;
    Descriptor hold;
    std::optional<RuntimeInfo> description;
  };

  Provision& provision(const Target& target);
  Worker start_worker(const Settings& environment);

  DeviceOptions options_;
  std::map<std::string, Provision> provisions_;
};

}  // namespace nndyno
