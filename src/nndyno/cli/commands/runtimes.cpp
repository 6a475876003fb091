#include "nndyno/store/runtimes.h"

#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/cli/terminal.h"
#include "nndyno/measure/runtimes.h"

namespace nndyno::cli {
namespace {

RuntimeSpec spec_of(const std::string& text) {
  const Target target = parse_target(text);
  if (target != Target{.runtime = target.runtime, .version = target.version}) {
    throw bad_input("'" + text + "' is more than a runtime; write NAME or NAME@VERSION");
  }
  return {target.runtime, target.version};
}

template <class Action>
Command for_each_runtime(std::string name, std::string summary, std::string example, Action action,
                         std::optional<Flag> more = std::nullopt) {
  const auto specs = std::make_shared<std::vector<RuntimeSpec>>();
  const auto platform = std::make_shared<Platform>(host_platform());
  const auto add = [=](const std::string& text) { specs->push_back(spec_of(text)); };
  Command command{std::move(name),
                  std::move(summary),
                  {std::move(example)},
                  {{"Runtimes",
                    {{"RUNTIME", "RUNTIME", "NAME or NAME@VERSION", add, true, true},
                     {"--platform", "PLATFORM", "linux-x86_64 or linux-aarch64 (default: this machine's)",
                      into(*platform, parse_platform)}}}},
                  [=] {
                    for (const RuntimeSpec& spec : *specs) action({spec.name, spec.version, *platform});
                    return 0;
                  }};
  if (more) command.groups.front().flags.push_back(std::move(*more));
  return command;
}

void install(const RuntimeSpec& spec, Duration timeout) {
  const InstalledRuntime runtime = install_runtime(spec, false, terminal_observer(), timeout);
  print(Page{Line{runtime.name + " " + runtime.version + " is in " + runtime.folder}});
}

void remove(const RuntimeSpec& spec) {
  for (const InstalledRuntime& runtime : remove_runtime(spec, terminal_observer())) {
    print(Page{Line{"removed " + runtime.name + " " + runtime.version}});
  }
}

}  // namespace

Command runtimes_command() {
  const auto outputs = std::make_shared<Outputs>();
  const auto timeout = std::make_shared<Duration>(kDownloadTimeout);
  const auto list = [=] { return outputs->publish(list_runtimes); };
  return {"runtimes",
          "List, install and remove the makers' builds of the runtimes",
          {"nndyno runtimes list", "nndyno runtimes install onnxruntime@1.24"},
          {},
          list,
          {{"list",
            "Show the runtimes, and which versions are installed",
            {"nndyno runtimes list"},
            {outputs->flags()},
            list},
           for_each_runtime(
               "install", "Download runtimes into the cache", "nndyno runtimes install litert onnxruntime@1.24",
               [=](const RuntimeSpec& spec) { install(spec, *timeout); }, download_timeout_flag(*timeout)),
           for_each_runtime("remove", "Remove one version of a runtime, or all of them",
                            "nndyno runtimes remove onnxruntime@1.24", remove)}};
}

}  // namespace nndyno::cli
