#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/core/duration.h"
#include "nndyno/measure/commands.h"
#include "nndyno/report/report.h"

namespace nndyno::cli {
Command profile_command() {
  const auto options = std::make_shared<ProfileOptions>();
  const auto outputs = std::make_shared<Outputs>();
  outputs->add("--trace", "a typical run as Chrome trace JSON, for Perfetto", to_trace_json);
  outputs->add_overlays();
  return {
      "profile",
      "Show the time that each operator takes, and why one model or target is slower than another",
      {"nndyno profile net.tflite --trace trace.json", "nndyno profile float.onnx int8.onnx",
       "nndyno profile net.onnx --on onnxruntime --on openvino", "nndyno profile net.onnx --against main"},
      {{"What to run",
        {list_flag("MODEL", "a model's file, a folder of models, or hf:OWNER/REPO/FILE", options->models),
         target_flag(options->targets),
         against_flag(options->against),
         {"--iterations", "N", "profile this many runs, and time as many (default: a second's worth, from 3 to 200)",
          into(options->iterations, count_of)},
         {"--max-time", "TIME", "stop timing for the verdict after this long, as bench does",
          into(options->max_time, parse_duration)}}},
       input_flags(options->inputs),
       preparation_flag_group(options->inputs),
       device_flags(options->device),
       outputs->flags()},
      [=] { return outputs->publish([&] { return profile(*options); }); }};
}

}  // namespace nndyno::cli
