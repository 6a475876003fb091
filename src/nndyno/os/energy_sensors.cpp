#include "nndyno/os/energy_sensors.h"

#include <cerrno>
#include <cmath>

#include "nndyno/core/text.h"
#include "nndyno/os/battery_service.h"
#include "nndyno/os/files.h"
#include "nndyno/os/nvml.h"
#include "nndyno/os/process.h"
#include "nndyno/os/sensors.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using Sensors = std::vector<EnergySensor>;

double required_number(const Path& file) {
  if (const auto number = number_in(file)) return *number;
  if (open_to_read(file)) throw Error(ErrorKind::failed, file.string() + " gives no number");
  const bool closed = errno == EACCES || errno == EPERM;
  std::string message = file_error(file, "read").what();
  if (closed) message += "; run as root, or open it with `sudo chmod a+r " + file.string() + "`";
  throw Error(ErrorKind::failed, message);
}

// By the trapezoid rule.
std::function<double(Duration)> integral_of(std::function<double()> watts) {
  return [watts = std::move(watts), last = 0.0](Duration since) mutable {
    const double before = std::exchange(last, watts());
    return (before + last) / 2 * std::chrono::duration<double>(since).count();
  };
}

std::function<double(Duration)> rapl_counter(const std::vector<Path>& zones) {
  return [zones, last = std::vector<double>(zones.size())](Duration /*since*/) mutable {
    double microjoules = 0;
    for (std::size_t i = 0; i < zones.size(); ++i) {
      const double before = std::exchange(last[i], required_number(zones[i] / "energy_uj"));
      microjoules += last[i] - before + (last[i] < before ? required_number(zones[i] / "max_energy_range_uj") : 0);
    }
    return microjoules / 1e6;
  };
}

// A package holds `core` and `uncore` but not `dram`, and `psys` holds them all. intel-rapl-mmio repeats a package.
void add_rapl(Sensors& sensors) {
  std::vector<Path> zones;
  std::vector<Path> platforms;
  std::vector<std::string> names;
  for (const Path& zone : entries_of(sysfs() / "class/powercap")) {
    if (!zone.filename().string().starts_with("intel-rapl:")) continue;
    const std::string name = read_system_file(zone / "name");
    if (name == "psys" && platforms.empty()) platforms.push_back(zone);
    if (!name.starts_with("package") && name != "dram") continue;
    zones.push_back(zone);
    names.push_back(name);
  }
  if (!zones.empty()) {
    sensors.push_back(
        {{"rapl", "the processor's zones " + join(names), EnergyReach::package, 250ms, 20ms}, 1s, rapl_counter(zones)});
  }
  if (!platforms.empty()) {
    sensors.push_back(
        {{"psys", "the processor, and as much of the board as its maker wired in", EnergyReach::package, 250ms, 20ms},
         1s,
         rapl_counter(platforms)});
  }
}

EnergySensor nvml_sensor(std::string name, const std::vector<NvidiaGpu>& gpus) {
  std::vector<std::string> names(gpus.size());
  std::ranges::transform(gpus, names.begin(), &NvidiaGpu::name);
  return {{std::move(name), join(names) + ", without the CPU", EnergyReach::nvidia_gpu, 1s, 250ms},
          10s,
          [gpus, last = std::uint64_t{0}](Duration /*since*/) mutable {
            std::uint64_t now = 0;
            for (const NvidiaGpu& gpu : gpus) now += gpu.millijoules();
            if (now < last) throw Error(ErrorKind::failed, "NVML's counter went back, as when the driver is reloaded");
            return static_cast<double>(now - std::exchange(last, now)) / 1e3;
          }};
}

void add_nvml(Sensors& sensors) try {
  const std::vector<NvidiaGpu> gpus = nvidia_gpus();
  if (!gpus.empty()) sensors.push_back(nvml_sensor("nvml", gpus));
  for (const NvidiaGpu& gpu : gpus) {
    if (gpus.back().index > 0) sensors.push_back(nvml_sensor("nvml:" + std::to_string(gpu.index), {gpu}));
  }
} catch (const Error& error) {
  sensors.push_back({{.name = "nvml", .reach = EnergyReach::nvidia_gpu, .problem = error.what()}});
}

void add_ina3221(Sensors& sensors) {
  struct Rail {
    std::string label;
    Path millivolts;
    Path milliamps;
  };
  std::vector<Rail> rails;
  for (const Path& chip : entries_of(sysfs() / "class/hwmon")) {
    if (read_system_file(chip / "name") != "ina3221") continue;
    for (const std::string channel : {"1", "2", "3"}) {  // the later ones are shunts' voltages and sums
      const std::string label = read_system_file(chip / ("in" + channel + "_label"));
      if (label.empty() || label == "NC" || number_in(chip / ("in" + channel + "_enable")) == 0) continue;
      rails.push_back({label, chip / ("in" + channel + "_input"), chip / ("curr" + channel + "_input")});
    }
  }
  const auto has = [&](const char* label) { return std::ranges::count(rails, label, &Rail::label) > 0; };
  // VDD_IN feeds all the others. An AGX Orin has none, and there VIN_SYS_5V0 feeds the memory's rail.
  if (has("VDD_IN")) std::erase_if(rails, [](const Rail& rail) { return rail.label != "VDD_IN"; });
  if (has("VIN_SYS_5V0")) std::erase_if(rails, [](const Rail& rail) { return rail.label == "VDDQ_VDD2_1V8AO"; });
  if (rails.empty()) return;
  std::vector<std::string> labels(rails.size());
  std::ranges::transform(rails, labels.begin(), &Rail::label);
  const auto watts = [rails] {
    double sum = 0;
    for (const Rail& rail : rails) sum += required_number(rail.millivolts) * required_number(rail.milliamps) / 1e6;
    return sum;
  };
  sensors.push_back(
      {{"ina3221", "the module's supply " + join(labels), EnergyReach::board, 1s, 200ms}, 20ms, integral_of(watts)});
}

// With its complaints, if it failed. Throws if there is no such program.
std::string pmic_report() {
  const Said said = run_briefly({"vcgencmd", "pmic_read_adc"}, 10s, {});
  return said.succeeded ? said.printed : "error: " + said.printed + said.complaints;
}

// The lines read "VDD_CORE_A current(7)=0.75012000A" and "VDD_CORE_V volt(15)=0.72000000V".
double pmic_watts() {
  const std::string report = pmic_report();
  const Error unusable(ErrorKind::failed, "`vcgencmd pmic_read_adc` answered '" + split(report, '\n').front() +
                                              "'; it needs a Raspberry Pi 5, and a user in the group video");
  std::map<std::string, double> values;
  for (const std::string& line : split(report, '\n')) {
    const std::string_view text = trim(line);
    if (text.empty()) continue;
    const auto number = parse_number(split(text.substr(0, text.size() - 1), '=').back());
    if (!number || report.starts_with("error")) throw Error(unusable);
    values[split(text, ' ').front()] = *number;
  }
  double watts = 0;
  for (const auto& [name, amps] : values) {
    if (!name.ends_with("_A")) continue;
    const auto volts = values.find(name.substr(0, name.size() - 1) + "V");
    if (volts == values.end()) throw Error(unusable);
    watts += amps * volts->second;
  }
  if (watts <= 0) throw Error(unusable);
  return watts;
}

void add_pmic(Sensors& sensors) {
  try {
    pmic_report();
  } catch (const Error&) {
    return;
  }
  sensors.push_back({{"pmic", "the board's rails, without USB and HATs", EnergyReach::board, 2s, 200ms},
                     100ms,
                     integral_of(pmic_watts)});
}

// A mouse's battery has the scope Device.
std::vector<Path> system_supplies() {
  std::vector<Path> supplies = entries_of(sysfs() / "class/power_supply");
  std::erase_if(supplies, [](const Path& supply) { return read_system_file(supply / "scope") == "Device"; });
  return supplies;
}

// A battery may call itself discharging while a cable bears part of the load.
void require_unplugged(const std::vector<std::string>& states, const std::optional<std::string>& supply) {
  const auto refuse = [](const std::string& cause) {
    throw bad_input(cause + ", so its current is not the device's; unplug it, and reach a phone by adb over Wi-Fi");
  };
  if (std::ranges::count(states, "charging") > 0) refuse("the battery is charging");
  if (std::ranges::count(states, "discharging") == 0) refuse("the battery's status is '" + states.front() + "'");
  if (supply) refuse("the battery has help from the supply " + *supply);
}

std::optional<std::string> online_supply() {
  for (const Path& supply : system_supplies()) {
    const std::string type = read_system_file(supply / "type");
    if ((type == "Mains" || type == "Wireless" || type.starts_with("USB")) && number_in(supply / "online") > 0)
      return supply.filename();
  }
  return std::nullopt;
}

// The kernel asks for µA and µV, some phones give mA or mV, and the sign varies. A device that is awake draws between
// 10 mA and 10 A, so the first current tells the unit.
double watts_from(double current, double voltage, std::optional<bool>& in_milliamps) {
  constexpr double kMostMilliamps = 1e4;
  constexpr double kMostMillivolts = 1e5;
  current = std::abs(current);
  if (!in_milliamps && current > 0) in_milliamps = current < kMostMilliamps;
  if (in_milliamps == true && current > 2 * kMostMilliamps)
    throw Error(ErrorKind::failed, "the battery's current seemed to be in mA, and now in µA; try again");
  return current / (in_milliamps == true ? 1e3 : 1e6) * voltage / (voltage < kMostMillivolts ? 1e3 : 1e6);
}

double battery_watts(const Path& battery, std::optional<bool>& in_milliamps) {
  if (std::error_code none; !std::filesystem::exists(battery / "current_now", none))
    return std::abs(required_number(battery / "power_now")) / 1e6;
  return watts_from(required_number(battery / "current_now"), required_number(battery / "voltage_now"), in_milliamps);
}

EnergySensor battery_sensor(Duration period, std::function<double()> watts) {
  return {{"battery", "the whole device, with its screen and radios", EnergyReach::board, 5s, 2s},
          period,
          integral_of(std::move(watts))};
}

// Each reading starts two programs, so there are few.
EnergySensor battery_by_service() {
  return battery_sensor(500ms, [in_milliamps = std::optional<bool>()]() mutable {
    const auto service = ask_battery_service();
    if (!service || !service->millivolts) throw Error(ErrorKind::failed, "`dumpsys battery` gives no voltage");
    if (service->frozen) throw bad_input("its values were set by hand; run `adb shell dumpsys battery reset`");
    require_unplugged({service->battery.status}, service->supply);
    const auto current = ask_battery_current();
    if (current.value_or(0) == 0) {
      throw bad_input(
          "this phone closes the battery's files to adb, and `dumpsys battery` gives no current, which takes Android "
          "15 or later; on a phone that allows it, run `adb root`");
    }
    return watts_from(*current, *service->millivolts, in_milliamps);
  });
}

void add_battery(Sensors& sensors) {
  std::vector<Path> batteries = system_supplies();
  std::erase_if(batteries, [](const Path& supply) {
    return read_system_file(supply / "type") != "Battery" || number_in(supply / "present") == 0;
  });
  // A laptop may have two. A phone has one, which its gauge may list again under another name.
  if (const auto only = std::ranges::find(batteries, "battery", &Path::filename); only != batteries.end())
    batteries = {*only};
  const bool closed = batteries.empty() || !is_readable_file(batteries.front() / "current_now");
  if (closed && ask_battery_service()) return sensors.push_back(battery_by_service());
  if (batteries.empty()) return;
  const auto watts = [batteries, in_milliamps = std::optional<bool>()]() mutable {
    std::vector<std::string> states;
    states.reserve(batteries.size());
    for (const Path& battery : batteries) states.push_back(lowercase(read_system_file(battery / "status")));
    require_unplugged(states, online_supply());
    double sum = 0;
    for (const Path& battery : batteries) sum += battery_watts(battery, in_milliamps);
    if (sum <= 0) throw Error(ErrorKind::failed, batteries.front().string() + " shows no current, though it is in use");
    return sum;
  };
  sensors.push_back(battery_sensor(100ms, watts));
}

}  // namespace

std::vector<EnergySensor> find_energy_sensors() {
  Sensors sensors;
  for (const auto add : {add_ina3221, add_pmic, add_rapl, add_nvml, add_battery}) add(sensors);
  for (EnergySensor& sensor : sensors) {
    try {
      if (!sensor.source.problem) sensor.joules({});
    } catch (const Error& error) {
      sensor.source.problem = error.what();
    }
  }
  return sensors;
}

}  // namespace nndyno
