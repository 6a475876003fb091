#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/cli/terminal.h"
#include "nndyno/measure/commands.h"

namespace nndyno::cli {

Command devices_command() {
  const auto options = std::make_shared<DeviceOptions>(DeviceOptions{.observer = terminal_observer()});
  const auto outputs = std::make_shared<Outputs>();
  const std::vector<FlagGroup> flags{{"Device", {device_flag(*options)}}, outputs->flags()};
  return {"devices",
          "Probe this machine and the devices attached to adb, or those that are named",
          {"nndyno devices", "nndyno devices --device ssh:pi4"},
          flags,
          [=] { return outputs->publish([&] { return list_devices(*options); }); },
          {{"clean", "Remove all that nndyno put on a device", {"nndyno devices clean --device ssh:pi4"}, flags, [=] {
              return outputs->publish([&] { return clean_devices(*options); });
            }}}};
}

}  // namespace nndyno::cli
