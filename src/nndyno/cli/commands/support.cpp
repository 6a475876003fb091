#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/measure/commands.h"

namespace nndyno::cli {

Command support_command() {
  const auto options = std::make_shared<SupportOptions>();
  const auto outputs = std::make_shared<Outputs>();
  return {"support",
          "Show how much of each model each accelerator takes",
          {"nndyno support models/ --on all", "nndyno support models_list/ --on litert:xnnpack --on litert:gpu"},
          {{"What to ask",
            {list_flag("PATH", "a model, a folder of models, or a suite", options->paths),
             target_flag(options->targets),
             {"--filter", "REGEX", "only the models in whose names this is found", into(options->filter)}}},
           {"Inputs", shape_flags(options->inputs)},
           device_flags(options->device),
           outputs->flags()},
          [=] { return outputs->publish([&] { return support(*options); }); }};
}

Command accelerators_command() {
  const auto options = std::make_shared<AcceleratorsOptions>();
  const auto outputs = std::make_shared<Outputs>();
  return {"accelerators",
          "List each runtime's accelerators and options",
          {"nndyno accelerators", "nndyno accelerators --on onnxruntime@1.24"},
          {{"What to ask", {target_flag(options->targets)}}, device_flags(options->device), outputs->flags()},
          [=] { return outputs->publish([&] { return accelerators(*options); }); }};
}

}  // namespace nndyno::cli
