#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/measure/commands.h"
#include "nndyno/report/report.h"

namespace nndyno::cli {
namespace {

// It is set after the sweeps, and puts each that it names behind the one before.
Flag together_flag(BenchOptions& options) {
  const auto add = [&options](const std::string& text) {
    std::vector<Variation>& sweeps = options.sweeps;
    std::vector<Variation> group;
    for (const std::string& key : split(text, ',')) {
      const auto sweep = std::ranges::find(sweeps, trim(key), &Variation::key);
      require(sweep != sweeps.end(), "'" + key + "' is not the key of a --sweep, or is named twice");
      group.push_back(*sweep);
      sweeps.erase(sweep);
    }
    require(group.size() > 1, "name two sweeps or more, like batch,threads");
    for (const Variation& sweep : std::span(group).subspan(1)) options.sweeps_together.push_back(sweep.key);
    sweeps.insert(sweeps.begin(), group.begin(), group.end());
  };
  return {"--together", "KEY,KEY...", "these sweeps move in step, and do not multiply", add};
}

FlagGroup bench_timing_flags(TimingOptions& options) {
  FlagGroup group = timing_flags(options);
  group.flags.push_back({"--sustain", "TIME",
                         "run each target alone for this long, and judge the speed that it settles at",
                         into(options.sustain, parse_duration)});
  return group;
}

FlagGroup traffic_flags(BenchOptions& options) {
  return {
      "Throughput and sweeps",
      {{"--concurrency", "N", "keep N requests in flight, and give requests a second",
        into(options.traffic.concurrency, count_of)},
       {"--rate", "N", "N requests fall due each second, and latency counts from then",
        into(options.traffic.rate, number_of)},
       variation_flag("--sweep",
                      "a result for each value of a target's option, concurrency, rate, shape, an input or a dimension",
                      options.sweeps),
       together_flag(options),
       variation_flag("--cycle", "go through these values of shape, an input or a dimension in one loaded model",
                      options.cycles)}};
}

}  // namespace

Command bench_command() {
  const auto options = std::make_shared<BenchOptions>();
  const auto outputs = std::make_shared<Outputs>();
  outputs->add_google_benchmark();
  outputs->add("--minibench-json", "minibench's benchmark_results.json", to_minibench_json);
  return {
      "bench",
      "Time models, and tell whether one target is really faster than another",
      {"nndyno bench hf:Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx --dim sequence_length=128",
       "nndyno bench encoder.onnx --input sentences.txt --on onnxruntime --on openvino",
       "nndyno bench net.onnx --on onnxruntime --on openvino",
       "nndyno bench net.tflite --on litert:xnnpack,threads=2 --on litert:builtin",
       "nndyno bench net.onnx --concurrency 2 --rate 100",
       "nndyno bench encoder.onnx --sweep threads=1,2 --sweep batch=1,8",
       "nndyno bench encoder.onnx --cycle shape=1x64,8x64", "nndyno bench models/ --against main --fail-if-slower 3%",
       "nndyno bench models/ --iterations 50 --json results.json"},
      {{"What to run",
        {list_flag("MODEL", "a model's file, a folder of models, or hf:OWNER/REPO/FILE", options->models),
         target_flag(options->targets),
         switch_flag("--compile-cache", "also time compiling with and without the runtime's cache",
                     options->compile_cache),
         cold_start_flag(options->cold_start),
         no_yardstick_flag(options->yardstick),
         {"--tolerance", "SHARE", "how far outputs may be from the first target's (default: by the precision)",
          into(options->tolerance, share_of)},
         outputs->writing_folder({"--save-outputs", "DIR", "write the first run's outputs as DIR/RESULT/OUTPUT.npy",
                                  into(options->save_outputs)})}},
       input_flags(options->inputs),
       preparation_flag_group(options->inputs),
       {"An encoder with its decoder", decoding_flags(options->inputs.decoding)},
       bench_timing_flags(options->timing),
       traffic_flags(*options),
       gate_flags(options->gate),
       device_flags(options->device),
       outputs->flags()},
      [=] { return outputs->publish([&] { return bench(*options); }); }};
}

}  // namespace nndyno::cli
