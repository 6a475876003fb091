#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/measure/layers.h"

namespace nndyno::cli {
Command diff_command() {
  const auto options = std::make_shared<DiffOptions>();
  const auto outputs = std::make_shared<Outputs>();
  return {"diff",
          "Compare two sides layer by layer, and name the layer that goes wrong",
          {"nndyno diff net.tflite --on litert:reference --on litert:xnnpack --extract bug.tflite",
           "nndyno diff float.onnx int8.onnx --input image.npy",
           "nndyno diff dumps/net/litert_reference dumps/net/litert_xnnpack"},
          {{"What to compare; the first is the reference",
            {list_flag("MODEL", "one model for two targets, two models, or two dump folders", options->models),
             target_flag(options->targets),
             layers_flag(*options),
             {"--atol", "NUMBER", "an element may be off by this (default: by each layer's type and precision)",
              into(options->atol, number_of)},
             {"--rtol", "NUMBER", "and by this times the reference's value", into(options->rtol, number_of)},
             {"--extract", "FILE", "save the smallest model that shows the fault, and its data in a folder beside it",
              into(options->extract)}}},
           sample_flags(*options),
           device_flags(options->device),
           outputs->flags()},
          [=] { return outputs->publish([&] { return diff(*options); }); }};
}

}  // namespace nndyno::cli
