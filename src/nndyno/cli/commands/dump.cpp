#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/measure/commands.h"

namespace nndyno::cli {
Command dump_command() {
  const auto options = std::make_shared<DumpOptions>();
  const auto outputs = std::make_shared<Outputs>();
  return {"dump",
          "Write every intermediate tensor of a model as .npy",
          {"nndyno dump net.tflite --on litert:reference --on litert:xnnpack -o dumps",
           "nndyno dump net.onnx --input image.npy --layers 'layer[12]' -o dumps"},
          {{"What to dump",
            {list_flag("MODEL", "a model's file, a folder of models, a suite, or hf:OWNER/REPO/FILE", options->models),
             target_flag(options->targets),
             outputs->writing_folder({.name = "-o,--output",
                                      .value = "DIR",
                                      .help = "write under DIR/MODEL/TARGET",
                                      .set = into(options->folder),
                                      .required = true}),
             layers_flag(*options)}},
           sample_flags(*options),
           preparation_flag_group(options->inputs),
           device_flags(options->device),
           outputs->flags()},
          [=] { return outputs->publish([&] { return dump(*options); }); }};
}

}  // namespace nndyno::cli
