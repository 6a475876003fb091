#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/engine/adapter_formats.h"
#include "nndyno/measure/commands.h"
#include "nndyno/report/report.h"
#include "nndyno/result/document.h"

namespace nndyno::cli {
namespace {

Preset preset_of(const std::string& text) {
  if (const auto preset = enum_named<Preset>(lowercase(text))) return *preset;
  throw bad_input(unknown_name("preset", text, {"short", "repeatable", "compilation"}));
}

Shard shard_of(const std::string& text) {
  const auto numbers = split(text, '/');
  if (numbers.size() != 2) throw bad_input("write it like 2/8, not '" + text + "'");
  return {count_of(numbers[0]), count_of(numbers[1])};
}

std::shared_ptr<Outputs> suite_outputs() {
  auto outputs = std::make_shared<Outputs>();
  outputs->add_google_benchmark();
  outputs->add("--junit", "JUnit XML", to_junit);
  outputs->add("--mlts-csv", "the CSV of Android's NNAPI benchmark", to_mlts_csv);
  return outputs;
}

struct SuiteFlags {
  SuiteOptions options;
  std::optional<std::string> resume;
};

int run_suite(SuiteFlags& flags, Outputs& outputs) {
  SuiteOptions& options = flags.options;
  for (const char* flag : {"--junit", "--mlts-csv", "--google-benchmark"}) {
    if (options.list && outputs.path_of(flag))
      throw bad_input(std::string("--list runs nothing, so there is nothing for ") + flag);
  }
  if (options.record == "") {
    const std::string& path = options.paths.front();
    const bool model_folder =
        std::filesystem::is_directory(path) && AdapterFormats(options.targets, options.device).cover(path);
    options.record = default_record_folder(model_folder ? (Path(path) / "..").lexically_normal().string() : path);
  }
  if (options.record) outputs.destinations().add_input(Path(*options.record) / "suite.json");
  if (flags.resume && !flags.resume->empty()) outputs.default_path("--json", *flags.resume);
  const auto json = outputs.path_of("--json");
  const bool to_file = json && json != "-" && !std::filesystem::is_other(*json);
  if (flags.resume == "" && !to_file)
    throw bad_input("--resume needs the earlier result: give it that file, or add --json FILE");
  // A job that is started again and again gives the same flags the first time.
  const std::string earlier = flags.resume == "" ? *json : flags.resume.value_or("");
  if (to_file) options.checkpoint = [&](const Document& so_far) { outputs.checkpoint(so_far); };
  return outputs.publish([&] {
    if (flags.resume && (!flags.resume->empty() || std::filesystem::exists(earlier)))
      options.resume = read_document(earlier);
    return suite(options);
  });
}

}  // namespace

Command suite_command() {
  const auto flags = std::make_shared<SuiteFlags>();
  SuiteOptions& options = flags->options;
  const auto outputs = suite_outputs();
  return {
      "suite",
      "Check and time many models against golden outputs",
      {"nndyno suite models/ --record", "nndyno suite models/recorded --on onnxruntime --on openvino --junit junit.xml",
       "nndyno suite models_list/ --filter 'mobilenet.*' --preset repeatable",
       "nndyno suite models_list/ --shard 2/8 --json 2.json --resume"},
      {{"What to run",
        {list_flag("PATH", "a suite's file or folder, a folder in ONNX's test layout, or models", options.paths),
         target_flag(options.targets),
         {"--filter", "REGEX", "only the tests in whose names this is found", into(options.filter)},
         switch_flag("--list", "name the tests, and run nothing", options.list),
         {"--shard", "I/N", "only every Nth test, from the Ith on", into(options.shard, shard_of)},
         {"--resume", "[FILE]", "keep the finished tests of this result, or of the file that --json names",
          [=](const std::string& file) {
            flags->resume = file;
            outputs->destinations().continue_result(file);
          }},
         {"--record", "[DIR]", "write a suite with this target's outputs as golden (default: PATH/recorded)",
          into(options.record)}}},
       {"Timing",
        {with_choices<Preset>(
             {"--preset", "NAME", "short (the default), repeatable or compilation", into(options.preset, preset_of)}),
         {"--max-iterations", "N", "time at most this many runs of a test", into(options.max_iterations, count_of)},
         switch_flag("--complete-input-set", "time one pass through the inputs instead", options.complete_input_set),
         {"--check-every", "N", "check the timed runs of every Nth pass through the inputs (default: 1)",
          into(options.check_every, count_of)},
         {"--pause", "TIME", "sleep between tests", into(options.pause, parse_duration)},
         switch_flag("--compile-cache", "also time compiling with and without the runtime's cache",
                     options.compile_cache)}},
       input_flags(options.inputs),
       preparation_flag_group(options.inputs),
       device_flags(options.device),
       outputs->flags()},
      [=] { return run_suite(*flags, *outputs); }};
}

Command merge_command() {
  const auto files = std::make_shared<std::vector<std::string>>();
  const auto outputs = suite_outputs();
  return {"merge",
          "Join the results of a suite's shards",
          {"nndyno merge 1.json 2.json --json all.json --junit junit.xml"},
          {{"What to join", {list_flag("RESULT", "a file that `suite --json` wrote", *files)}}, outputs->flags()},
          [=] {
            for (const std::string& file : *files) outputs->destinations().continue_result(file);
            return outputs->publish([&] { return merge(*files); });
          }};
}

}  // namespace nndyno::cli
