// Each source of energy and of a GPU's memory, on made-up files, programs and libraries.
#include "nndyno/os/sensors.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>

#include "nndyno/os/device_memory.h"
#include "nndyno/os/energy_sensors.h"
#include "nndyno/os/libraries.h"
#include "nndyno/os/self.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
namespace fs = std::filesystem;

class MadeUpSystem : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(load_library(NNDYNO_FAKE_NVML), nullptr);  // which then answers to the real one's name
    set_variable("NNDYNO_SYSFS", root_.path());
    set_variable("PATH", root_.path());
  }
  void TearDown() override { set_variable("PATH", path_); }

  void put(const Path& folder, const Settings& files) const {
    fs::create_directories(root_.path() / folder);
    for (const auto& [name, text] : files) write_file(root_.path() / folder / name, text + "\n");
  }

  void put_program(const std::string& name, const std::string& script) const {
    put("", {{name, "#!/bin/sh\n" + script}});
    fs::permissions(root_.path() / name, fs::perms::owner_all);
  }

  void put_vcgencmd(const std::string& output, int status = 0) const {
    put_program("vcgencmd", "[ $1 = pmic_read_adc ] && echo '" + output + "'; exit " + std::to_string(status));
  }

  void put_battery(const std::string& current, const std::string& voltage, const char* status = "Discharging") const {
    put("class/power_supply/battery",
        {{"type", "Battery"}, {"status", status}, {"current_now", current}, {"voltage_now", voltage}});
  }

  void open_as(const std::string& descriptor, const Path& file, const std::string& fdinfo) const {
    put("fd", {});
    put("fdinfo", {{descriptor, fdinfo}});
    fs::create_symlink(file, root_.path() / "fd" / descriptor);
  }

  static EnergySensor sensor(const std::string& name) {
    for (const EnergySensor& each : find_energy_sensors()) {
      if (each.source.name == name) return each;
    }
    return {{.problem = "absent"}};
  }

  static std::string problem(const std::string& name) { return sensor(name).source.problem.value_or("none"); }
  std::optional<std::int64_t> held() const { return read_device_memory(root_.path()); }

 private:
  TemporaryDirectory root_;
  std::string path_ = std::getenv("PATH");
};

TEST_F(MadeUpSystem, RaplWrapsEachZoneAtItsOwnRange) {
  const Path first = "class/powercap/intel-rapl:0";
  const Path second = "class/powercap/intel-rapl:1";
  put(first, {{"name", "package-0"}, {"energy_uj", "262143000000"}, {"max_energy_range_uj", "262143328850"}});
  put(second, {{"name", "package-1"}, {"energy_uj", "5"}, {"max_energy_range_uj", "65532610987"}});
  const EnergySensor rapl = sensor("rapl");
  put(first, {{"energy_uj", "671150"}});
  put(second, {{"energy_uj", "2000005"}});
  EXPECT_DOUBLE_EQ(rapl.joules(1s), 3);
  put(second, {{"energy_uj", ""}});
  EXPECT_THROW(rapl.joules(1s), Error);
}

TEST_F(MadeUpSystem, NvmlCountsAllGpusOrOne) {
  EXPECT_THAT(problem("nvml"), HasSubstr("this GPU does not offer it"));
  put("class/powercap/gpu0", {{"energy_uj", "9000"}});
  put("class/powercap/gpu1", {{"energy_uj", "100"}});
  const EnergySensor all = sensor("nvml");
  const EnergySensor second = sensor("nvml:1");
  put("class/powercap/gpu0", {{"energy_uj", "10500"}});
  put("class/powercap/gpu1", {{"energy_uj", "350"}});
  EXPECT_DOUBLE_EQ(all.joules(1s), 1.75);
  EXPECT_DOUBLE_EQ(second.joules(1s), 0.25);
  put("class/powercap/gpu1", {{"energy_uj", "0"}});
  EXPECT_THROW(second.joules(1s), Error);
}

TEST_F(MadeUpSystem, AJetsonsInputHoldsItsOtherRails) {
  const Path chip = "class/hwmon/hwmon3";
  put(chip, {{"name", "ina3221"}, {"in1_label", "VDD_IN"}, {"in1_input", "5000"}, {"curr1_input", "1000"}});
  put(chip, {{"in2_label", "VDD_CPU_GPU_CV"}, {"in2_input", "5000"}, {"curr2_input", "400"}});
  const EnergySensor jetson = sensor("ina3221");
  put(chip, {{"curr1_input", "3000"}});
  EXPECT_DOUBLE_EQ(jetson.joules(2s), 20);  // from 5 W to 15 W
  EXPECT_DOUBLE_EQ(jetson.joules(1s), 15);
}

TEST_F(MadeUpSystem, AnAgxOrinsRailsAreAddedUpOnce) {
  const Path chip = "class/hwmon/hwmon1";
  put(chip, {{"name", "ina3221"}, {"in1_label", "VDD_GPU_SOC"}, {"in1_input", "20000"}, {"curr1_input", "100"}});
  put(chip, {{"in2_label", "VDD_CPU_CV"}, {"in2_input", "20000"}, {"curr2_input", "50"}});
  put(chip, {{"in3_label", "VIN_SYS_5V0"}, {"in3_input", "5000"}, {"curr3_input", "800"}});
  put(chip, {{"in7_label", "sum of shunt voltages"}, {"in7_input", "999"}, {"curr4_input", "950"}});
  put("class/hwmon/hwmon2", {{"name", "ina3221"},
                             {"in1_label", "NC"},
                             {"in2_label", "VDDQ_VDD2_1V8AO"},
                             {"in2_input", "5000"},
                             {"curr2_input", "100"}});
  EXPECT_DOUBLE_EQ(sensor("ina3221").joules(1s), 2 + 1 + 4);
}

TEST_F(MadeUpSystem, APisRailsArePairedByName) {
  EXPECT_EQ(problem("pmic"), "absent");
  put_vcgencmd(
      "   3V3_SYS_A current(1)=0.50000000A\n  VDD_CORE_A current(7)=2.00000000A\n   3V3_SYS_V volt(9)=3.25000000V\n"
      "  VDD_CORE_V volt(15)=0.75000000V\n     EXT5V_V volt(24)=5.10000000V");
  const EnergySensor pi = sensor("pmic");
  EXPECT_DOUBLE_EQ(pi.joules(2s), 2 * (1.625 + 1.5));
  put_vcgencmd("  VDD_CORE_A current(7)=2.00000000A");
  EXPECT_THROW(pi.joules(1s), Error);
  put_vcgencmd("error=1 error_msg=\"Command not registered\"");
  EXPECT_THAT(problem("pmic"), HasSubstr("needs a Raspberry Pi 5"));
  put_vcgencmd("Cannot open device file: /dev/vcio", 255);
  EXPECT_THAT(problem("pmic"), testing::AllOf(HasSubstr("/dev/vcio"), HasSubstr("group video")));
}

TEST_F(MadeUpSystem, ABatteryMayHaveAnyUnitAndSign) {
  put("class/power_supply/gauge", {{"type", "Battery"}, {"power_now", "2000000"}});
  for (const char* current : {"500000", "-500000", "500", "-500"}) {
    for (const char* voltage : {"4000000", "4000"}) {
      put_battery(current, voltage);
      EXPECT_DOUBLE_EQ(sensor("battery").joules(3s), 6) << current << " at " << voltage;
    }
  }
}

TEST_F(MadeUpSystem, ABatterysUnitIsKeptThroughADip) {
  put_battery("500000", "4000000");
  const EnergySensor battery = sensor("battery");
  put_battery("5000", "4000000");
  EXPECT_DOUBLE_EQ(battery.joules(1s), (2 + 0.02) / 2);
  const EnergySensor misled = sensor("battery");
  put_battery("500000", "4000000");
  EXPECT_THROW(misled.joules(1s), Error);
}

TEST_F(MadeUpSystem, ALaptopsBatteriesAreAddedUpWithoutItsMouse) {
  put("class/power_supply/BAT0", {{"type", "Battery"}, {"status", "Not charging"}, {"power_now", "0"}});
  put("class/power_supply/BAT1", {{"type", "Battery"}, {"status", "Discharging"}, {"power_now", "7000000"}});
  put("class/power_supply/mouse", {{"type", "Battery"}, {"scope", "Device"}, {"status", "Charging"}});
  put("class/power_supply/AC", {{"type", "Mains"}, {"online", "0"}});
  EXPECT_DOUBLE_EQ(sensor("battery").joules(1s), 7);
}

TEST_F(MadeUpSystem, ABatteryMustBearTheWholeLoad) {
  put_battery("0", "4000000");
  EXPECT_THAT(problem("battery"), HasSubstr("shows no current"));
  put_battery("500000", "4000000", "Full");
  EXPECT_THAT(problem("battery"), HasSubstr("status is 'full'"));
  put_battery("500000", "4000000");
  const EnergySensor battery = sensor("battery");
  put("class/power_supply/usb", {{"type", "USB_PD"}, {"online", "1"}});
  EXPECT_THAT(problem("battery"), HasSubstr("the supply usb"));
  EXPECT_THROW(battery.joules(1s), Error);
}

TEST_F(MadeUpSystem, AndroidsServiceStandsInForClosedFiles) {
  const auto put_dumpsys = [&](const std::string& more) {
    put_program("dumpsys", "[ $# = 1 ] || { echo -500000; exit; }\necho '" + more +
                               "\n  status: 3\n  level: 50\n  scale: 100\n  voltage: 4000'");
  };
  put_dumpsys("  USB powered: false");
  EXPECT_DOUBLE_EQ(sensor("battery").joules(3s), 6);
  put_dumpsys("  USB powered: true");
  EXPECT_THAT(problem("battery"), HasSubstr("the supply USB"));
  put_dumpsys("  (UPDATES STOPPED)");
  EXPECT_THAT(problem("battery"), HasSubstr("dumpsys battery reset"));
  put_battery("250000", "4000000");
  EXPECT_DOUBLE_EQ(sensor("battery").joules(3s), 3);
}

TEST_F(MadeUpSystem, ASnapdragonsLimitsAreNoTemperatures) {
  int zone = 0;
  for (const char* type : {"cpu-hw-trip-0", "lmh-dcvs-01", "pm8550-bcl-lvl0", "pm8550b-ibat-lvl1", "vbat", "socd"})
    put("class/thermal/thermal_zone" + std::to_string(zone++), {{"type", type}, {"temp", "95000"}});
  put("class/thermal/thermal_zone9", {{"type", "cpuss-0"}, {"temp", "36000"}});
  EXPECT_THAT(read_temperatures(), testing::ElementsAre(testing::Pair("cpuss-0", 36)));
}

TEST_F(MadeUpSystem, DrmCountsEachClientOnce) {
  open_as("3", "/dev/dri/renderD130", "pos:\t0\ndrm-driver:\told\ndrm-client-id:\t1\ndrm-engine-gfx:\t5 ns");
  EXPECT_EQ(held(), std::nullopt);
  const std::string xe =
      "drm-driver:\txe\ndrm-client-id:\t7\ndrm-pdev:\t0000:03:00.0\ndrm-total-system:\t512\ndrm-total-vram0:\t3 MiB\n"
      "drm-resident-vram0:\t1 MiB\ndrm-shared-vram0:\t1 MiB\ndrm-total-cycles-rcs:\t7655183225";
  open_as("4", "/dev/dri/renderD128", xe);
  open_as("5", "/dev/dri/renderD128", xe);
  EXPECT_EQ(held(), 512 + 3 * 1024 * 1024);
  open_as("6", "/dev/dri/renderD129",
          "drm-driver:\tamdgpu\ndrm-client-id:\t7\ndrm-memory-vram:\t10 KiB\ndrm-memory-gtt: \t2 KiB");
  EXPECT_EQ(held(), 512 + 3 * 1024 * 1024 + 12 * 1024);
}

TEST_F(MadeUpSystem, NvmlIsAskedOnlyByAProcessThatUsesItsGpu) {
  EXPECT_EQ(held(), std::nullopt);
  open_as("3", "/dev/nvidiactl", "pos:\t0");
  EXPECT_EQ(held(), 300'000'000);
}

TEST_F(MadeUpSystem, MaliTellsOfEachProcess) {
  const Path processes = "class/misc/mali0/device/kprcs";
  put(processes / std::to_string(::getpid() + 1), {{"total_gpu_mem", "1"}});
  EXPECT_EQ(held(), std::nullopt);
  put(processes / std::to_string(::getpid()), {{"total_gpu_mem", "8192"}});
  EXPECT_EQ(held(), 8192);
}

}  // namespace
}  // namespace nndyno
