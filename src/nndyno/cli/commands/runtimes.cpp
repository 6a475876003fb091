
#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/cli/terminal.h"
#include "nndyno/measure/commands.h"

namespace nndyno::cli {
namespace {

using RuntimeAction = void (*)(const std::string&, const InstallOptions&);

Command for_each_runtime(std::string name, std::string summary, std::string example, RuntimeAction action,
                         bool downloads) {
  const auto runtimes = std::make_shared<std::vector<std::string>>();
  const auto options = std::make_shared<InstallOptions>(InstallOptions{.observer = terminal_observer()});
  Flags flags{
      with_runtimes_as_choices(
          list_flag("RUNTIME", "NAME, NAME@VERSION, or llama.cpp@DIR for your build of that", *runtimes)),
      with_choices({"--platform", "PLATFORM", "such as linux-aarch64 or android-aarch64 (default: this machine's)",
                    into(options->platform)},
                   {"linux-x86_64", "linux-aarch64", "android-x86_64", "android-aarch64"})};
  if (downloads) flags.push_back(download_timeout_flag(options->timeout));
  return {std::move(name), std::move(summary), {std::move(example)}, {{"Runtimes", flags}}, [=] {
            for (const std::string& runtime : *runtimes) action(runtime, *options);
            return 0;
          }};
}

void install(const std::string& name, const InstallOptions& options) {
  const RuntimeListing runtime = install_runtime(name, options);
  print(printable(runtime.name + " " + runtime.version + " is in " + *runtime.folder) + "\n");  // one line, for scripts
}

void remove(const std::string& name, const InstallOptions& options) {
  for (const RuntimeListing& runtime : remove_runtime(name, options))
    print(Page{Line{"removed " + runtime.name + " " + runtime.version}});
}

}  // namespace

Command runtimes_command() {
  const auto outputs = std::make_shared<Outputs>();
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
           for_each_runtime("install", "Download runtimes into the cache",
                            "nndyno runtimes install litert onnxruntime@1.24", install, true),
           for_each_runtime("remove", "Remove one version of a runtime, or all of them",
                            "nndyno runtimes remove onnxruntime@1.24", remove, false)}};
}

}  // namespace nndyno::cli
