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

struct StressFlags {
  StressOptions options;
  bool in_process = false;
  Outputs outputs;
};

std::vector<std::string> scenario_choices() {
  std::vector<std::string> names = names_in<Scenario>();
  names.emplace_back(kAll);
  return names;
}

void add_scenario(std::vector<Scenario>& scenarios, const std::string& text) {
  const std::vector<std::string> names = names_in<Scenario>();
  for (const std::string& name : text == kAll ? names : std::vector{text}) {
    const auto scenario = enum_named<Scenario>(name);
    if (!scenario) throw bad_input(unknown_name("scenario", text, names) + ", all");
    scenarios.push_back(*scenario);
  }
}

int run_stress(const StressFlags& flags) {
  if (!flags.in_process) return flags.outputs.publish([&] { return stress(flags.options); });
  if (const auto given = flags.outputs.given(); !given.empty())
    throw bad_input("--in-process leaves no program to write " + join(given));
  stress_in_process(flags.options);
}

}  // namespace

Command stress_command() {
  const auto flags = std::make_shared<StressFlags>();
  StressOptions& options = flags->options;
  flags->outputs.add("--junit", "JUnit XML", to_junit);
  Flag paths = list_flag("PATH", "a model, a folder of models, or a suite", options.paths);
  paths.required = false;
  const auto set_mmap = [&](bool mapped) {
    return [&options, mapped](const std::string&) {
      if (std::exchange(options.mmap, mapped) == !mapped) throw bad_input("--mmap is given too");
    };
  };
  return {
      "stress",
      "Load a runtime with threads and processes until it crashes, hangs, leaks or answers wrongly",
      {"nndyno stress models/ --on litert --threads 8 --duration 10m",
       "nndyno stress net.onnx --scenario all --processes 2 --keep-going",
       "nndyno stress --scenario random --on openvino --graphs 1000"},
      {{"What to stress",
        {paths,
         target_flag(options.targets),
         {"--filter", "REGEX", "only the models in whose names this is found", into(options.filter)},
         switch_flag("--supported-only", "skip the models that the accelerator does not take", options.supported_only),
         {"--mmap", "", "map the models into memory (default)", set_mmap(true)},
         {"--no-mmap", "", "read them into memory", set_mmap(false)}}},
       {"How",
        {with_choices({"--scenario", "NAME", "infer (default), compile, kill, degrade, leak, random or all; it repeats",
                       [&](const std::string& text) { add_scenario(options.scenarios, text); }, true},
                      scenario_choices()),
         {"--threads", "N", "threads that call the runtime, in each process (default: 4)",
          into(options.threads, count_of)},
         {"--processes", "N", "processes at once (default: 1)", into(options.processes, count_of)},
         {"--duration", "TIME", "of each model, target and scenario (default: 30s)",
          into(options.duration, parse_duration)},
         switch_flag("--shared", "threads share one compiled model, where the runtime allows it", options.shared),
         switch_flag("--compile-only", "compile and random do not run what they compile", options.compile_only),
         {"--max-slowdown", "SHARE", "what degrade allows (default: 50%)", into(options.max_slowdown, share_of)},
         switch_flag("--keep-going", "start again after a failure, and group those that are alike", options.keep_going),
         switch_flag("--in-process", "become the worker, for a debugger or a sanitizer", flags->in_process)}},
       {"Random graphs",
        {{"--graphs", "N", "stop after this many", into(options.graphs, count_of)},
         with_runtimes_as_choices({"--reference", "TARGET", "whose outputs are right (default: litert:reference)",
                                   into(options.reference, parse_target)}),
         {"--save", "DIR", "where those that fail go (default: nndyno-findings)", into(options.save)}}},
       input_flags(options.inputs),
       preparation_flag_group(options.inputs),
       device_flags(options.device),
       flags->outputs.flags()},
      [=] { return run_stress(*flags); }};
}

}  // namespace nndyno::cli
