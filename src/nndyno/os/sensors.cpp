#include "nndyno/os/sensors.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "nndyno/core/text.h"
#include "nndyno/os/battery_service.h"

namespace nndyno {
namespace {

std::optional<std::string> text_in(const Path& file) {
  std::string text = read_system_file(file);
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

// An Arm kernel gives a core's part number and no name.
std::string core_name(const std::string& implementer, const std::string& part) {
  static const std::map<std::string, std::string> arm_cores{
      {"0xd03", "Cortex-A53"},  {"0xd04", "Cortex-A35"},  {"0xd05", "Cortex-A55"},  {"0xd07", "Cortex-A57"},
      {"0xd08", "Cortex-A72"},  {"0xd09", "Cortex-A73"},  {"0xd0a", "Cortex-A75"},  {"0xd0b", "Cortex-A76"},
      {"0xd0c", "Neoverse-N1"}, {"0xd0d", "Cortex-A77"},  {"0xd40", "Neoverse-V1"}, {"0xd41", "Cortex-A78"},
      {"0xd44", "Cortex-X1"},   {"0xd46", "Cortex-A510"}, {"0xd47", "Cortex-A710"}, {"0xd48", "Cortex-X2"},
      {"0xd49", "Neoverse-N2"}, {"0xd4d", "Cortex-A715"}, {"0xd4e", "Cortex-X3"},   {"0xd4f", "Neoverse-V2"},
      {"0xd80", "Cortex-A520"}, {"0xd81", "Cortex-A720"}, {"0xd82", "Cortex-X4"}};
  return implementer == "0x41" && arm_cores.contains(part) ? arm_cores.at(part) : implementer + ":" + part;
}

// Each online CPU, with its core's name where that differs from core to core.
std::map<std::int32_t, std::optional<std::string>> online_cores(const std::string& cpuinfo) {
  std::map<std::int32_t, std::optional<std::string>> cores;
  std::string implementer;
  for (const std::string& line : split(cpuinfo, '\n')) {
    const auto halves = split(line, ':');
    const std::string_view key = trim(halves.front());
    const std::string value(trim(halves.back()));
    if (const auto number = parse_integer(value); number && key == "processor") cores[*number];
    if (key == "CPU implementer") implementer = value;
    if (key == "CPU part" && !cores.empty()) cores.rbegin()->second = core_name(implementer, value);
  }
  return cores;
}

// A Snapdragon lists its limits, and the battery's current, voltage and charge, among its thermometers.
bool is_thermometer(const std::string& type) {
  return std::ranges::none_of(std::array{"lmh-dcvs", "-trip-", "bcl", "-lvl", "ibat", "vbat", "socd"},
                              [&](const char* mark) { return type.find(mark) != std::string::npos; });
}

}  // namespace

Path sysfs() {
  const char* other = std::getenv("NNDYNO_SYSFS");
  return other != nullptr ? other : "/sys";
}

std::vector<Path> entries_of(const Path& folder) {
  std::error_code none;
  std::vector<Path> entries(std::filesystem::directory_iterator(folder, none), {});
  std::ranges::sort(entries);
  return entries;
}

std::optional<double> first_number(const std::string& text, double scale) {
  const auto number = parse_number(split(text, ' ').front());
  return number ? std::optional(*number * scale) : std::nullopt;
}

std::optional<double> number_in(const Path& file, double scale) { return first_number(read_system_file(file), scale); }

std::vector<Cluster> read_clusters(const std::string& cpuinfo) {
  std::map<std::tuple<double, double, std::optional<std::string>>, Cluster> alike;
  for (const auto& [cpu, core] : online_cores(cpuinfo)) {
    const Path folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
    const auto max_mhz = number_in(folder / "cpufreq/cpuinfo_max_freq", 1e-3);
    Cluster& cluster = alike[{number_in(folder / "cpu_capacity").value_or(0), max_mhz.value_or(0), core}];
    if (cluster.cpus.empty()) cluster = {{}, core, max_mhz, text_in(folder / "cpufreq/scaling_governor")};
    cluster.cpus.push_back(cpu);
  }
  std::vector<Cluster> clusters;
  clusters.reserve(alike.size());
  for (auto& [kind, cluster] : alike) clusters.push_back(std::move(cluster));
  return clusters;
}

std::optional<std::string> read_soc() {
  // From the board's own name to the chip's.
  auto compatible = split(read_system_file("/proc/device-tree/compatible"), '\0');
  std::erase(compatible, "");
  return compatible.empty() ? text_in("/sys/devices/soc0/machine") : compatible.back();
}

std::map<std::string, double> read_temperatures() {
  std::map<std::string, double> temperatures;
  for (const Path& zone : entries_of(sysfs() / "class/thermal")) {
    const auto celsius = number_in(zone / "temp", 1e-3);
    if (celsius <= 0 || celsius >= 150) continue;  // idle sensors report nonsense
    const std::string type = text_in(zone / "type").value_or(zone.filename());
    if (!is_thermometer(type)) continue;
    double& hottest = temperatures[type];
    hottest = std::max(hottest, *celsius);
  }
  return temperatures;
}

std::optional<double> hottest_of(const std::map<std::string, double>& temperatures) {
  std::optional<double> hottest;
  for (const auto& [zone, celsius] : temperatures) hottest = std::max(hottest.value_or(celsius), celsius);
  return hottest;
}

std::optional<Battery> read_battery() {
  for (const Path& supply : entries_of(sysfs() / "class/power_supply")) {
    const auto charge = number_in(supply / "capacity", 1e-2);
    // A mouse's battery has the scope Device.
    if (!charge || text_in(supply / "type") != "Battery" || text_in(supply / "scope") == "Device") continue;
    return Battery{*charge, lowercase(read_system_file(supply / "status")), number_in(supply / "temp", 1e-1)};
  }
  const auto service = ask_battery_service();
  return service ? std::optional(service->battery) : std::nullopt;
}

}  // namespace nndyno
