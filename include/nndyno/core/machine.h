#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nndyno/core/fields.h"

namespace nndyno {

// Cores of one kind.
struct Cluster {
  std::vector<std::int32_t> cpus;
  std::optional<std::string> core;
  std::optional<double> max_mhz;
  std::optional<std::string> governor;
  NNDYNO_FIELDS(cpus, core, max_mhz, governor)
};

struct Battery {
  double charge = 0;   // from 0 to 1
  std::string status;  // charging, discharging, full and so on
  std::optional<double> temperature_c;
  NNDYNO_FIELDS(charge, status, temperature_c)
};

// What could explain a number. A reading that the system does not offer is absent.
struct Machine {
  std::string brand;
  std::string model;
  std::string os;
  std::string architecture;
  std::string cpu;
  std::int64_t cpu_count = 0;
  std::vector<std::int32_t> allowed_cpus;
  std::optional<double> cpu_quota;  // a container's limit, in cores
  std::optional<std::string> governor;
  std::optional<double> frequency_mhz;
  std::optional<double> temperature_c;  // the hottest zone
  std::optional<double> load_average;
  std::int64_t memory_bytes = 0;
  std::int64_t available_memory_bytes = 0;
  std::optional<std::string> soc;
  std::vector<Cluster> clusters;                 // slowest first
  std::map<std::string, double> temperatures_c;  // by zone
  std::optional<Battery> battery;
  std::optional<std::string> libc;
  std::optional<std::int64_t> android_sdk;
  NNDYNO_FIELDS(brand, model, os, architecture, cpu, cpu_count, allowed_cpus, cpu_quota, governor, frequency_mhz,
                temperature_c, load_average, memory_bytes, available_memory_bytes, soc, clusters, temperatures_c,
                battery, libc, android_sdk)
};

// What loading, compiling and warming up a model added to the worker's resident memory.
struct MemoryUse {
  std::int64_t added_bytes = 0;
  std::int64_t peak_bytes = 0;               // the most that it added at any moment
  std::int64_t process_bytes = 0;            // the whole worker, the runtime's libraries included
  std::optional<std::int64_t> device_bytes;  // all that the worker holds of a GPU's memory, where the driver tells
  NNDYNO_FIELDS(added_bytes, peak_bytes, process_bytes, device_bytes)
};

}  // namespace nndyno
