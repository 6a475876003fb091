#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/measure/commands.h"
#include "nndyno/report/report.h"

namespace nndyno::cli {
Command profile_command() {
  const auto options = std::make_shared<ProfileOptions>();
  const auto outputs = std::make_shared<Outputs>();
  outputs->add("--trace", "a typical run as Chrome trace JSON, for Perfetto", to_trace_json);
  return {"profile",
          "Show the time that each operator takes, by the runtime's own profiler",
          {"nndyno profile net.tflite", "nndyno profile net.onnx --on onnxruntime --on openvino --trace trace.json"},
          {{"What to run",
            {list_flag("MODEL", "a model's file, a folder of models, or hf:OWNER/REPO/FILE", options->models),
             target_flag(options->targets),
             {"--iterations", "N", "profile this many runs (default: a second's worth, from 3 to 200)",
              into(options->iterations, count_of)}}},
           input_flags(options->inputs),
           preparation_flag_group(options->inputs),
           device_flags(options->device),
           outputs->flags()},
          [=] { return outputs->publish([&] { return profile(*options); }); }};
}

}  // namespace nndyno::cli
