#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/measure/commands.h"
#include "nndyno/report/report.h"

namespace nndyno::cli {
namespace {

FlagGroup generation_timing_flags(TimingOptions& options) {
  FlagGroup group = timing_flags(options);
  const Settings helps{{"--max-time", "begin no generation after this long (default: 20s to 50s for each result)"},
                       {"--iterations", "time exactly this many generations of each target instead"},
                       {"--warmup", "generations that warm each process up (default: until the timings settle)"},
                       {"--pause", "sleep before each timed generation"},
                       {"--energy", "also measure joules for each new token and mean watts, net of idle"}};
  for (Flag& flag : group.flags) {
    if (helps.contains(flag.name)) flag.help = helps.at(flag.name);
  }
  return group;
}

FlagGroup encoder_flags(InputOptions& options) {
  FlagGroup group{"An encoder with its decoder", decoding_flags(options.decoding)};
  for (const FlagGroup& others : {preparation_flag_group(options), input_flags(options)}) {
    std::ranges::copy_if(others.flags, std::inserter(group.flags, group.flags.begin()), [](const Flag& flag) {
      return flag.name == "--input" || flag.name == "--input-count" || flag.name == "--text-column";
    });
  }
  group.flags.front().help = "the encoder's samples: clips, texts or images";
  return group;
}

}  // namespace

Command generate_command() {
  const auto options = std::make_shared<GenerateOptions>();
  const auto outputs = std::make_shared<Outputs>();
  outputs->add("--minibench-json", "minibench's benchmark_results.json", to_minibench_json);
  return {
      "generate",
      "Time a language model: its first token, and tokens a second",
      {"nndyno generate int4/ --on onnxruntime --on openvino --depth 0,1024",
       "nndyno generate model.gguf --prompt \"Explain tides\"", "nndyno generate model.tflite --sweep threads=1,2,4",
       "nndyno generate t5/ --input sentences.txt --on onnxruntime --on openvino"},
      {{"What to run",
        {list_flag("MODEL", "a decoder's file, its exported folder, or hf:OWNER/REPO/FILE", options->models),
         target_flag(options->targets),
         variation_flag("--sweep", "a result for each value of a target's option, depth or prompt-tokens",
                        options->sweeps),
         cold_start_flag(options->cold_start), no_yardstick_flag(options->yardstick)}},
       {"Tokens",
        {{"--prompt", "TEXT", "the prompt, as it is, with no chat template", into(options->prompt)},
         {"--prompt-ids", "FILE", "the prompt, as an .npy of token ids", into(options->prompt_ids)},
         {"--prompt-tokens", "N,N...", "a prompt of this many seeded tokens (default: 128)",
          into(options->prompt_tokens, counts_of)},
         {"--new-tokens", "N", "how many tokens to generate (default: 64; on samples, as many as the model chooses)",
          into(options->new_tokens, count_of)},
         {"--depth", "N,N...", "put this many seeded tokens in the cache first (default: 0)",
          into(options->depths, counts_of)},
         {"--capacity", "N",
          "the tokens that the cache has room for (default: enough, or max_length under --max-memory)",
          into(options->capacity, count_of)},
         {"--tokenizer", "PATH", "tokenizer.json, its folder or hf:OWNER/REPO (default: the model's own)",
          into(options->tokenizer)},
         {"--seed", "N", "the seed of all that is random (default: 0)", into(options->seed, count_of)}}},
       encoder_flags(options->inputs),
       generation_timing_flags(options->timing),
       gate_flags(options->gate),
       device_flags(options->device),
       outputs->flags()},
      [=] { return outputs->publish([&] { return generate(*options); }); }};
}

}  // namespace nndyno::cli
