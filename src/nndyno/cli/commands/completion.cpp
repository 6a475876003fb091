#include <iostream>
#include <map>
#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/core/text.h"

namespace nndyno::cli {
namespace {

const std::map<std::string, std::string_view> kScripts{
    {
        "bash",
#include "nndyno.bash.inc"
    },
    {
        "fish",
#include "nndyno.fish.inc"
    },
    {
        "zsh",
#include "nndyno.zsh.inc"
    },
};

// What may stand as the last of `words`. Nothing leaves it to the shell, which offers files.
std::vector<Choice> candidates(const Command& program, const std::vector<std::string>& words) {
  const Command& command = *command_named_by(program, std::span(words).first(words.size() - 1));
  const Flag* before = words.size() > 1 ? find_flag(command, words[words.size() - 2]) : nullptr;
  if (before != nullptr && !before->value.empty() && !words.back().starts_with('-')) return before->choices;

  std::vector<Choice> found{{"--help", "show the flags, with examples"}};
  if (!words.back().starts_with('-')) found.clear();
  for (const Command& subcommand : command.subcommands) found.push_back({subcommand.name, subcommand.summary});
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (!flag.name.starts_with('-')) {
        std::ranges::copy(flag.choices, std::back_inserter(found));
      } else if (words.back().starts_with('-')) {
        found.push_back({split(flag.name, ',').back(), flag.help});
      }
    }
  }
  return found;
}

}  // namespace

Command completion_command(const Command& program) {
  const auto words = std::make_shared<std::vector<std::string>>();
  const auto next = std::make_shared<bool>();
  return {"completion",
          "Print the script with which a shell completes commands and flags",
          {"nndyno completion bash > ~/.local/share/bash-completion/completions/nndyno",
           "nndyno completion fish > ~/.config/fish/completions/nndyno.fish"},
          {{"Shell",
            {with_choices(list_flag("SHELL", "bash, zsh or fish", *words), {"bash", "zsh", "fish"}),
             switch_flag("--next", "for those scripts: complete the last of the words after --", *next)}}},
          [=, &program] {
            if (*next) {
              for (const auto& [name, description] : candidates(program, *words)) {
                if (name.starts_with(words->back())) std::cout << name << '\t' << description << '\n';
              }
            } else if (const std::string shell = join(*words, " "); kScripts.contains(shell)) {
              std::cout << kScripts.at(shell);
            } else {
              throw bad_input(unknown_name("shell", shell, {"bash", "zsh", "fish"}));
            }
            return 0;
          }};
}

}  // namespace nndyno::cli
