#include "nndyno/measure/bench.h"

#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/report/minibench.h"

namespace nndyno::cli {

Command bench_command() {
  const auto options = std::make_shared<BenchOptions>();
  const auto outputs = std::make_shared<Outputs>();
  outputs->add_google_benchmark();
  outputs->add("--minibench-json", "minibench's benchmark_results.json", to_minibench_json);
  return {"bench",
          "Time models, and tell whether one target is really faster than another",
          {"nndyno bench hf:Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx --dim sequence_length=128",
           "nndyno bench net.onnx --on onnxruntime --on openvino",
           "nndyno bench net.tflite --on litert:xnnpack,threads=2 --on litert:builtin",
           "nndyno bench models/ --iterations 50 --json results.json"},
          {{"What to run",
            {list_flag("MODEL", "a model's file, a folder of models, or hf:OWNER/REPO/FILE", options->models),
             target_flag(options->targets),
             switch_flag("--compile-cache", "also time compiling with and without the runtime's cache",
                         options->compile_cache),
             {"--tolerance", "SHARE", "how far outputs may be from the first target's (default: by the precision)",
              into(options->tolerance, share_of)},
             {"--save-outputs", "DIR", "write the first run's outputs as DIR/RESULT/OUTPUT.npy",
              into(options->save_outputs)}}},
           input_flags(options->inputs),
           timing_flags(options->timing),
           device_flags(options->device),
           outputs->flags()},
          [=] { return outputs->publish([&] { return bench(*options); }); }};
}

}  // namespace nndyno::cli
