#include "nndyno/os/battery_service.h"

#include "nndyno/core/text.h"
#include "nndyno/os/process.h"

namespace nndyno {
namespace {

std::string dumpsys_battery(std::vector<std::string> words) try {
  words.insert(words.begin(), {"dumpsys", "battery"});
  return run_briefly(words, std::chrono::seconds(10), {}).printed;
} catch (const Error&) {
  return "";
}

}  // namespace

// The lines read "  level: 85". Some makers add more, in which the same keys come again.
std::optional<BatteryService> ask_battery_service() {
  static const Settings statuses{{"2", "charging"}, {"3", "discharging"}, {"4", "not charging"}, {"5", "full"}};
  const std::string report = dumpsys_battery({});
  BatteryService service{.frozen = report.find("UPDATES STOPPED") != std::string::npos};
  Settings values;
  for (const std::string& line : split(report, '\n')) {
    const auto halves = split(line, ':');
    const std::string key(trim(halves.front()));
    const std::string& value = values.try_emplace(key, trim(halves.back())).first->second;
    if (key.ends_with(" powered") && value == "true") service.supply = split(key, ' ').front();
  }
  const auto level = parse_number(values["level"]);
  const auto scale = parse_number(values["scale"]);
  if (!level || !(scale > 0) || values["present"] == "false") return std::nullopt;
  service.battery = {*level / *scale, statuses.contains(values["status"]) ? statuses.at(values["status"]) : "unknown"};
  if (const auto tenths = parse_number(values["temperature"])) service.battery.temperature_c = *tenths / 10;
  service.millivolts = parse_number(values["voltage"]);
  return service;
}

// Without -f it gives the current of its last update, which may be a minute old.
std::optional<double> ask_battery_current() {
  return parse_number(trim(dumpsys_battery({"get", "-f", "current_now"})));
}

}  // namespace nndyno
