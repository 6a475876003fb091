#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/measure/commands.h"

namespace nndyno::cli {

Command compare_command() {
  const auto files = std::make_shared<std::vector<std::string>>();
  const auto options = std::make_shared<CompareOptions>();
  const auto outputs = std::make_shared<Outputs>();
  FlagGroup gate{"Exit with 1 if a result vanished or broke, or on evidence that", limit_flags(options->metric_limits)};
  gate.flags.push_back(bound_flag(options->bounds, "latency_ns<=20ms"));
  gate.flags.push_back(
      switch_flag("--allow-vanished", "let a result that is only among the old ones pass", options->allow_vanished));
  return {"compare",
          "Tell what changed between earlier results and later ones, and fail on a regression",
          {"nndyno compare main.json branch.json --fail-if-slower 3% --markdown comment.md",
           "nndyno compare main/ branch/ --fail-if-slower 3% --fail-if-more-memory 5% --fail-if-less-accurate 0.5%"},
          {{"What to compare",
            {list_flag("RESULT", "the old result, then the new ones; a folder stands for the runs in it", *files),
             {"--drift", "SHARE", "how far the machine's speed may have moved between them (default: from the runs)",
              into(options->drift, share_of)}}},
           gate,
           outputs->flags()},
          [=] {
            if (files->size() < 2) throw bad_input("compare needs an old result and a new one; see --help");
            return outputs->publish(
                [&] { return compare_files(files->front(), {files->begin() + 1, files->end()}, *options); });
          }};
}

}  // namespace nndyno::cli
