// What an adapter knows of the hardware that runs a model, in settings that the host reads. docs/adapters.md has them.
#pragma once

#include "nndyno/core/runtime.h"

namespace nndyno {

inline constexpr const char* kHardware = "hardware";  // its name
inline constexpr const char* kDriver = "driver";
// Each of these is "true", or absent.
inline constexpr const char* kSoftware = "software";                   // the CPU only imitates that hardware
inline constexpr const char* kCopiesInRun = "copies_in_run";           // a run moves its tensors to it and back
inline constexpr const char* kProfilesLaunches = "profiles_launches";  // the profiler does not wait for it

struct Hardware {
  std::string name;
  std::string driver;  // empty if unknown
  bool software = false;
};

inline void note_hardware(InForce& in_force, const std::optional<Hardware>& hardware) {
  if (!hardware) return;
  in_force.settings[kHardware] = hardware->name;
  if (!hardware->driver.empty()) in_force.settings[kDriver] = hardware->driver;
  if (hardware->software) in_force.settings[kSoftware] = "true";
}

inline bool says(const std::optional<InForce>& in_force, const char* key) {
  return in_force && in_force->settings.contains(key);
}

// "Mali-G78, driver v1.r32p1". Absent where the adapter names none.
inline std::optional<std::string> hardware_text(const std::optional<InForce>& in_force) {
  if (!says(in_force, kHardware)) return std::nullopt;
  const Settings& settings = in_force->settings;
  return settings.at(kHardware) + (settings.contains(kDriver) ? ", driver " + settings.at(kDriver) : "");
}

}  // namespace nndyno
