#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/cli/terminal.h"
#include "nndyno/measure/commands.h"

namespace nndyno::cli {

Command inspect_command() {
  const auto models = std::make_shared<std::vector<std::string>>();
  const auto options = std::make_shared<DeviceOptions>(DeviceOptions{.observer = terminal_observer()});
  const auto inputs = std::make_shared<InputOptions>();
  const auto outputs = std::make_shared<Outputs>();
  return {"inspect",
          "Show a model's inputs, outputs, quantisation, operators, work and backends, without loading a runtime",
          {"nndyno inspect net.tflite", "nndyno inspect models/ --json -"},
          {{"What to read",
            {list_flag("MODEL", "a model's file, a folder of models, or hf:OWNER/REPO/FILE", *models),
             {"--device", "DEVICE", "makes no difference: the file is read here",
              [](const std::string&) { print_notice("--device had no effect: the file is read here"); }, true},
             download_timeout_flag(options->timeout),
             switch_flag("--offline", "download no model", options->offline)}},
           {"The sizes at which work is counted", shape_flags(*inputs)},
           outputs->flags()},
          [=] { return outputs->publish([&] { return inspect(*models, *options, *inputs); }); }};
}

}  // namespace nndyno::cli
