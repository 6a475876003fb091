#include "nndyno/runtimes/common/cores.h"

#include <set>

#include "nndyno/os/file.h"
#include "nndyno/os/machine.h"
#include "nndyno/os/sensors.h"

namespace nndyno::runtimes {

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

}  // namespace nndyno::runtimes
