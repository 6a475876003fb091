#include "nndyno/os/machine.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include <set>

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"
#include "nndyno/os/file.h"
#include "nndyno/os/sensors.h"

namespace nndyno {
namespace {

// The rest of the first line that begins with `key`, after its separator.
std::string value_of(const std::string& text, std::string_view key) {
  for (const std::string& line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const auto start = line.find_first_not_of(" \t:=\"", key.size());
    if (start != std::string::npos) return line.substr(start, line.find_last_not_of('"') + 1 - start);
  }
  return {};
}

std::string first_of(std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) {
    if (!text.empty()) return text.substr(0, text.find('\0'));
  }
  return {};
}

// A limit may sit on our control group or on any above it, in either version of the hierarchy.
void apply_container_limits(Machine& machine) {
  const auto limit_cpu = [&](std::optional<double> quota, std::optional<double> period) {
    if (quota > 0 && period > 0) machine.cpu_quota = std::min(machine.cpu_quota.value_or(1e9), *quota / *period);
  };
  const auto limit_memory = [&](std::optional<double> limit) {
    if (limit && *limit < static_cast<double>(machine.available_memory_bytes)) {
      machine.available_memory_bytes = static_cast<std::int64_t>(*limit);
    }
  };
  const Path root = "/sys/fs/cgroup";
  for (Path group = Path(value_of(read_system_file("/proc/self/cgroup"), "0:")).relative_path();;
       group = group.parent_path()) {
    const auto cpu_max = split(read_system_file(root / group / "cpu.max"), ' ');
    limit_cpu(parse_number(cpu_max.front()), parse_number(cpu_max.back()));
    limit_memory(number_in(root / group / "memory.max"));
    if (group.empty()) break;
  }
  limit_cpu(number_in(root / "cpu/cpu.cfs_quota_us"), number_in(root / "cpu/cpu.cfs_period_us"));
  limit_memory(number_in(root / "memory/memory.limit_in_bytes"));
}

// "4x Cortex-A55, 4x Cortex-A76"
std::string cores_text(const std::vector<Cluster>& clusters) {
  std::vector<std::string> parts;
  for (const Cluster& cluster : clusters) {
    if (cluster.core) parts.push_back(std::to_string(cluster.cpus.size()) + "x " + *cluster.core);
  }
  return join(parts);
}

Duration cpu_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

void release_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#elif defined(M_PURGE)
  ::mallopt(M_PURGE, 0);
#endif
}

// 0 if the allocator does not say.
std::int64_t heap_in_use() {
#ifdef __BIONIC__
  return static_cast<std::int64_t>(::mallinfo().uordblks);  // which counts the large blocks too
#elif __GLIBC_PREREQ(2, 33)
  const auto heap = ::mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
#else
  const auto heap = ::mallinfo();  // its counts wrap at 4 GiB
  return std::int64_t{static_cast<unsigned>(heap.uordblks)} + static_cast<unsigned>(heap.hblkhd);
#endif
}

// The number after `key` in /proc/self/status.
std::int64_t process_status(std::string_view key) {
  return std::strtoll(value_of(read_system_file("/proc/self/status"), key).c_str(), nullptr, 10);
}

std::int64_t status_bytes(std::string_view key) { return process_status(key) * 1024; }

}  // namespace

Machine probe_machine() {
  utsname system{};
  ::uname(&system);
  const std::string cpuinfo = read_system_file("/proc/cpuinfo");
  const std::string meminfo = read_system_file("/proc/meminfo");
  const auto bytes = [&](std::string_view key) {
    return static_cast<std::int64_t>(first_number(value_of(meminfo, key), 1024).value_or(0));
  };
  const std::vector<Cluster> clusters = read_clusters(cpuinfo);
  const auto temperatures = read_temperatures();
  Machine machine{.brand = read_system_file("/sys/class/dmi/id/sys_vendor"),
                  .model = first_of({read_system_file("/proc/device-tree/model"),
                                     read_system_file("/sys/class/dmi/id/product_name")}),
                  .os = first_of({value_of(read_system_file("/etc/os-release"), "PRETTY_NAME"), system.sysname}) +
                        ", kernel " + system.release,
                  .architecture = system.machine,
                  .cpu = first_of({value_of(cpuinfo, "model name"), cores_text(clusters), value_of(cpuinfo, "Hardware"),
                                   system.machine}),
                  .cpu_count = ::sysconf(_SC_NPROCESSORS_ONLN),
                  .allowed_cpus = allowed_cpus(),
                  .temperature_c = hottest_of(temperatures),
                  .load_average = number_in("/proc/loadavg"),
                  .memory_bytes = bytes("MemTotal"),
                  .available_memory_bytes = bytes("MemAvailable"),
                  .soc = read_soc(),
                  .clusters = clusters,
                  .temperatures_c = temperatures,
                  .battery = read_battery()};
#ifdef __GLIBC__
  machine.libc = std::string("glibc ") + ::gnu_get_libc_version();
#endif
  const Path cpufreq = "/sys/devices/system/cpu/cpu" + std::to_string(::sched_getcpu()) + "/cpufreq";
  if (auto governor = read_system_file(cpufreq / "scaling_governor"); !governor.empty()) machine.governor = governor;
  machine.frequency_mhz = number_in(cpufreq / "scaling_cur_freq", 1e-3);
  if (!machine.frequency_mhz) machine.frequency_mhz = first_number(value_of(cpuinfo, "cpu MHz"));
  if (machine.architecture == "x86_64") machine.vnni = value_of(cpuinfo, "flags").find("vnni") != std::string::npos;
  apply_container_limits(machine);
  return machine;
}

std::string architecture() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

bool has_bfloat16_instructions() {
#ifdef __aarch64__
  constexpr unsigned long kHasBFloat16 = 1UL << 14;  // HWCAP2_BF16, which older C libraries lack
  return (::getauxval(AT_HWCAP2) & kHasBFloat16) != 0;
#else
  return false;
#endif
}

// The second is Windows' GPU, as Linux sees it there.
bool has_nvidia_driver() { return std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/dxg"); }

std::vector<std::int32_t> allowed_cpus() {
  cpu_set_t set{};
  ::sched_getaffinity(0, sizeof set, &set);
  std::vector<std::int32_t> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

std::int32_t current_cpu() { return ::sched_getcpu(); }

void pin_thread(std::span<const std::int32_t> cpus) {
  cpu_set_t set{};
  for (const std::int32_t cpu : cpus) CPU_SET(cpu, &set);
  ::sched_setaffinity(0, sizeof set, &set);
  // The kernel drops the cores that we cannot have without a word, as long as one remains.
  const auto allowed = allowed_cpus();
  for (const std::int32_t cpu : cpus) {
    if (std::ranges::find(allowed, cpu) == allowed.end()) {
      throw bad_input("CPU " + std::to_string(cpu) + " is absent, offline or closed to this process");
    }
  }
}

Duration process_cpu_time() { return cpu_clock(CLOCK_PROCESS_CPUTIME_ID); }
Duration thread_cpu_time() { return cpu_clock(CLOCK_THREAD_CPUTIME_ID); }

Duration machine_busy_time() {
  const auto columns = split(value_of(read_system_file("/proc/stat"), "cpu "), ' ');
  std::int64_t ticks = 0;
  for (const std::size_t column : {0, 1, 2, 5, 6, 7}) {  // user, nice, system, irq, softirq, steal
    if (column < columns.size()) ticks += parse_integer(columns[column]).value_or(0);
  }
  return Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK) * ticks;
}

Resources read_resources() {
  Resources now;
  now.resident_bytes = status_bytes("VmRSS");
  now.heap_bytes = heap_in_use();
  std::error_code none;
  now.descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd", none), {});
  now.threads = process_status("Threads");
  now.temperature_c = hottest_of(read_temperatures());
  return now;
}

void MemoryMeter::begin() {
  release_free_memory();  // or the runtime would fill what we freed, and seem to need nothing
  const Descriptor clear(::open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC));
  std::ignore = ::write(clear.get(), "5", 1);  // resets the high-water mark
  before_ = status_bytes("VmRSS");
}

void MemoryMeter::end() {
  const std::int64_t peak = status_bytes("VmHWM");
  release_free_memory();  // or what the runtime freed would count twice when it is used again
  use_.process_bytes = status_bytes("VmRSS");
  use_.peak_bytes = std::max(use_.peak_bytes, use_.added_bytes + std::max(peak, use_.process_bytes) - before_);
  use_.added_bytes += use_.process_bytes - before_;
}

int physical_cores() {
  std::set<std::string> cores;
  for (const std::int32_t cpu : allowed_cpus()) {
    const std::string number = std::to_string(cpu);
    const std::string siblings =
        read_system_file(sysfs() / "devices/system/cpu" / ("cpu" + number) / "topology/thread_siblings_list");
    cores.insert(siblings.empty() ? number : siblings);
  }
  return static_cast<int>(cores.size());
}

}  // namespace nndyno
