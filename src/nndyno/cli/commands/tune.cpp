#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/commands/eval_flags.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/core/duration.h"
#include "nndyno/measure/commands.h"

namespace nndyno::cli {
namespace {

Flag open_target_flag(std::vector<Target>& targets) {
  Flag flag = target_flag(targets);
  flag.help = "search only here, and keep what this sets; may be repeated (default: every runtime that reads a model)";
  flag.set = [&targets](const std::string& text) {
    Target& target = targets.emplace_back(parse_target(text));
    const auto sets_threads = [](const std::string& part) {
      return lowercase(trim(part.substr(0, part.find('=')))) == "threads";
    };
    if (target.threads == 1 && std::ranges::none_of(split(text, ','), sets_threads)) target.threads = kAnyThreads;
  };
  return flag;
}

FlagGroup search_flags(TuneOptions& options) {
  const auto goal_of = [](const std::string& text) { return choice_of<Goal>(join(split(text, '-'), "_")); };
  return {"What to search",
          {list_flag("MODEL", "the reference and its variants: files, a folder, or hf:OWNER/REPO", options.eval.models),
           open_target_flag(options.eval.targets),
           with_choices<Goal>({"--goal", "GOAL",
                               join(names_in<Goal>()) + " (default: latency, or decode for a language model)",
                               into(options.goal, goal_of)}),
           {"--threads", "N,N...", "the numbers of threads to try (default: 1, 2, 4 and so on, up to the cores)",
            into(options.threads, counts_of)},
           {"--max-time", "TIME", "search no longer than this", into(options.max_time, parse_duration)},
           {"--concurrency", "N", "throughput: the requests in flight (default: one for each core)",
            into(options.concurrency, count_of)},
           {"--sustain", "TIME", "sustained: how long each contender runs without pause (default: 5m)",
            into(options.sustain, parse_duration)},
           {"--energy-source", "NAME", "energy: rapl, psys, nvml, nvml:N, ina3221, pmic or battery",
            into(options.energy_source)},
           {"--prompt-tokens", "N", "language models: the length of the prompt (default: 128)",
            into(options.prompt_tokens, count_of)},
           {"--new-tokens", "N", "language models: how many tokens to generate (default: 64)",
            into(options.new_tokens, count_of)},
           {"--capacity", "N", "language models: the tokens that the cache has room for (default: as in generate)",
            into(options.capacity, count_of)}}};
}

FlagGroup search_limit_flags(TuneOptions& options) {
  return {"Limits",
          {{"--max-error", "SHARE", "the outputs' relative error against the reference's (default: 1%)",
            into(options.eval.max_error, share_of)},
           {"--max-drop", "SHARE",
            "how far the task's figure may fall, or the perplexity rise (default with a truth or a language model: 1%)",
            into(options.eval.max_drop, share_of)},
           {"--min-accuracy", "SHARE", "the least top-1, AP, mIoU or cosine, or a language model's agreement",
            into(options.eval.min_accuracy, share_of)},
           {"--max-latency", "TIME", "the longest latency, like 20ms", into(options.max_latency, parse_duration)},
           {"--max-memory", "SIZE", "the most memory that the model may add at its peak, like 200MB",
            into(options.max_memory, parse_bytes)},
           bound_flag(options.eval.bounds, "size_bytes<=25MB")}};
}

FlagGroup shipping_flags(TuneOptions& options, const Outputs& outputs) {
  return {"What to make",
          {switch_flag("--quantize", "add quantised copies of the reference, made by its runtime's maker's quantiser",
                       options.quantize),
           {"--recipe", "NAME", "quantise only so: int8_static, int8_dynamic, int8_weights, int4_weights or float16",
            [&options](const std::string& name) { options.recipes.push_back(name); }, true},
           outputs.writing_folder(
               {"--save", "DIR", "write the chosen model there, with its files and the report", into(options.save)})}};
}

Document tune_and_save(const TuneOptions& options, Outputs& outputs) {
  Document document = tune(options);
  if (document.search->saved) outputs.also_save(*options.save);
  return document;
}

}  // namespace

Command tune_command() {
  const auto options = std::make_shared<TuneOptions>();
  const auto outputs = std::make_shared<Outputs>();
  FlagGroup dataset = dataset_flags(options->eval);
  dataset.flags.front().required = false;
  dataset.flags.front().help += " (default: agree)";
  return {"tune",
          "Find the variant, runtime and settings to ship",
          {"nndyno tune float.onnx --quantize --input photos/ --max-error 2% --save ship/",
           "nndyno tune encoder.onnx encoder_int8.onnx --input sentences.txt --max-error 5% --max-memory 200MB",
           "nndyno tune encoder.onnx encoder_int8.onnx --input sentences.txt --task embed --min-accuracy 99%",
           "nndyno tune float.onnx int8.onnx --task classify --images val/ --max-drop 1% --goal memory"},
          {search_flags(*options), search_limit_flags(*options), shipping_flags(*options, *outputs),
           input_flags(options->eval.inputs), preparation_flag_group(options->eval.inputs), dataset,
           reading_flags(options->eval), device_flags(options->eval.device), outputs->flags()},
          [=] { return outputs->publish([&] { return tune_and_save(*options, *outputs); }); }};
}

}  // namespace nndyno::cli
