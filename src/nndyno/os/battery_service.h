// What Android's `dumpsys battery` says. It answers where SELinux closes the battery's files to adb.
#pragma once

#include "nndyno/core/records.h"

namespace nndyno {

struct BatteryService {
  Battery battery;
  std::optional<double> millivolts;
  std::optional<std::string> supply;  // that is plugged in: AC, USB and so on
  bool frozen = false;                // someone has set its values by hand
};

// Absent on another system, or with no battery.
std::optional<BatteryService> ask_battery_service();

// In the gauge's own unit and sign. Absent before Android 15.
std::optional<double> ask_battery_current();

}  // namespace nndyno
