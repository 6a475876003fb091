// The only file that knows the parser library.
#include "nndyno/cli/command.h"

#include <CLI/CLI.hpp>

#include "nndyno/cli/destinations.h"
#include "nndyno/cli/project.h"
#include "nndyno/cli/switching.h"
#include "nndyno/cli/terminal.h"
#include "nndyno/core/error.h"
#include "nndyno/core/runtime.h"
#include "nndyno/core/text.h"
#include "nndyno/result/json_files.h"

namespace nndyno::cli {
namespace {

bool is_positional(const Flag& flag) { return !flag.name.starts_with('-'); }

// Declaring the flags of every command would take longer than many of them take to run.
void declare(CLI::App& app, const Command& command, const std::vector<std::string>& words) {
  app.allow_extras();  // so that we can suggest what was meant
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      CLI::Option* option = flag.value.empty()
                                ? app.add_flag(flag.name)
                                : app.add_option(flag.name)->type_name(is_positional(flag) ? "" : flag.value);
      option->description(flag.help)->group(group.title);
      if (flag.value.empty()) option->disable_flag_override();
      if (flag.value.ends_with(']')) option->expected(0, 1);
      if (flag.repeats) option->take_all();
      if (flag.repeats && is_positional(flag)) option->expected(0, -1)->allow_extra_args();
    }
  }
  app.require_subcommand(0, 1);
  for (const Command& subcommand : command.subcommands) {
    CLI::App& below = *app.add_subcommand(subcommand.name, subcommand.summary);
    if (std::ranges::count(words, subcommand.name) > 0) declare(below, subcommand, words);
  }
}

void refuse_extras(const CLI::App& app, const Command& command) {
  for (const std::string& extra : app.remaining()) {
    std::vector<std::string> names;
    if (!extra.starts_with('-')) {
      for (const Command& subcommand : command.subcommands) names.push_back(subcommand.name);
      throw bad_input(names.empty() ? "unexpected argument '" + extra + "'" : unknown_name("command", extra, names));
    }
    for (const FlagGroup& group : command.groups) {
      for (const Flag& flag : group.flags) {
        if (!is_positional(flag)) names.push_back(split(flag.name, ',').back());
      }
    }
    const std::string flag = split(extra, '=').front();
    const auto guess = nearest(flag, names);
    throw bad_input("unknown flag " + flag + "; " + (guess ? "did you mean " + *guess + "?" : "see --help"));
  }
}

// Before the parser sees them: it would take benchmark_app's -hint for -h.
void refuse_other_tools_flags(const Command& program, const std::vector<std::string>& words) {
  const Command& command = *command_named_by(program, words);
  std::vector<std::string> strangers;
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    if ((word.starts_with('-') || &command == &program) && !find_flag(command, name)) strangers.push_back(name);
  }
  if (strangers.empty()) return;
  if (const auto advice = translate(strangers)) throw bad_input("these are another tool's words; " + *advice);
}

// What the project's file adds to the flags that were typed.
struct Project {
  std::string file;
  ProjectValues values;
};

Project project_for(const CLI::App& app, const Command& program, const Command& command) {
  if (find_flag(command, kConfigFlag) == nullptr) return {};
  const auto& named = app.get_option(kConfigFlag)->results();
  if (app.count(kNoConfigFlag) > 0) {
    if (!named.empty()) throw bad_input("give only one of --config and --no-config");
    return {};
  }
  const std::optional<Path> file = named.empty() ? find_project_file() : Path(named.front());
  if (!file) return {};
  std::set<std::string> typed;
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (app.count(split(flag.name, ',').back()) > 0) typed.insert(project_key(flag));
    }
  }
  Project project{*file, read_project(*file, program, command, typed)};
  std::vector<std::string> used;
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      const std::string key = project_key(flag);
      if (project.values.contains(key) && !project.values.at(key).empty()) used.push_back(key);
    }
  }
  if (!used.empty()) print_notice("using " + project.file + " for " + join(used));
  return project;
}

const std::vector<std::string>& words_of(const CLI::App& app, const Flag& flag, const Project& project) {
  const auto stored = project.values.find(project_key(flag));
  return stored != project.values.end() ? stored->second : app.get_option(split(flag.name, ',').back())->results();
}

void apply(const CLI::App& app, const Flag& flag, const Project& project) {
  const std::string name = split(flag.name, ',').back();
  const bool stored = project.values.contains(project_key(flag));
  const std::vector<std::string>& values = words_of(app, flag, project);
  if (!flag.repeats && !flag.value.empty() && values.size() > 1) throw bad_input(name + " is given more than once");
  for (const std::string& value : values) {
    try {
      flag.set(value);
    } catch (const Error& error) {
      throw bad_input((stored ? project.file + ": " + project_key(flag) : name) + ": " + error.what());
    }
  }
}

void note_input(Destinations& destinations, const Flag& flag, const std::string& word) {
  const Path path = word.substr(path_start(flag, word).value_or(word.size()));
  if (path.empty() || destinations.has(flag.name)) return;
  destinations.add_input(path);
  if (std::error_code absent; !std::filesystem::is_directory(path, absent)) return;
  if (flag.name == "--input" || flag.name == "--images" || flag.name == "--truth") destinations.add_samples(path);
  if (flag.name != "RESULT") return;
  for (const Path& file : json_files_in(path)) destinations.add_input(file);
}

// With a word missing, as in `show --json a.json`, it is not known what is an input, so no file is touched.
void require_words(const CLI::App& app, const Command& command, const Project& project) {
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (flag.required && words_of(app, flag, project).empty())
        throw bad_input(split(flag.name, ',').back() + " is missing; see `nndyno " + app.get_name() + " --help`");
    }
  }
}

// A bad value waits for the other flags, so that an earlier run's outputs can be withdrawn.
void apply_all(const CLI::App& app, const Command& command, const Project& project) {
  std::optional<Error> refusal;
  std::shared_ptr<Destinations> destinations;
  for (const FlagGroup& group : command.groups) {
    if (group.destinations) destinations = group.destinations;
    for (const Flag& flag : group.flags) try {
        apply(app, flag, project);
      } catch (const Error& error) {
        if (!refusal) refusal = error;
      }
  }
  if (destinations) {
    if (!project.file.empty()) destinations->add_input(project.file);
    for (const FlagGroup& group : command.groups) {
      for (const Flag& flag : group.flags) {
        for (const std::string& word : words_of(app, flag, project)) note_input(*destinations, flag, word);
      }
    }
    if (refusal) destinations->withdraw_earlier();
  }
  if (refusal) throw Error(*refusal);
}

// The parser would reflow the examples, and a broken line cannot be pasted.
std::string help_of(const CLI::App& app, const Command& command) {
  for (const Command& subcommand : command.subcommands) {
    if (app.got_subcommand(subcommand.name)) return help_of(*app.get_subcommand(subcommand.name), subcommand);
  }
  const std::string above = app.get_parent() != nullptr ? app.get_parent()->get_name() : "";
  return app.help(above) + "\nExamples:\n  " + join(command.examples, "\n  ") + "\n";
}

// What follows "--". The parser would hand it to the command above.
void add_plain_words(CLI::App& app, const Command& command, std::span<const std::string> words) {
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      CLI::Option* const option = is_positional(flag) ? app.get_option(flag.name) : nullptr;
      for (; option != nullptr && !words.empty() && (flag.repeats || option->empty()); words = words.subspan(1)) {
        option->add_result(words.front());
      }
    }
  }
  if (!words.empty()) throw bad_input("unexpected argument '" + words.front() + "'");
}

int run(CLI::App& app, const Command& program, const Command& command, std::span<const std::string> plain_words) {
  refuse_extras(app, command);
  const auto below =
      std::ranges::find_if(command.subcommands, [&](const Command& one) { return app.got_subcommand(one.name); });
  if (below == command.subcommands.end()) add_plain_words(app, command, plain_words);
  const Project project = project_for(app, program, command);
  require_words(app, command, project);
  apply_all(app, command, project);
  if (below != command.subcommands.end()) return run(*app.get_subcommand(below->name), program, *below, plain_words);
  if (command.run) return command.run();
  std::cerr << help_of(app, command);
  return 2;
}

}  // namespace

const Command* command_named_by(const Command& program, std::span<const std::string> words) {
  for (const Command& subcommand : program.subcommands) {
    if (!words.empty() && words[0] == subcommand.name) return command_named_by(subcommand, words.subspan(1));
  }
  return &program;
}

const Flag* find_flag(const Command& command, const std::string& name) {
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (!is_positional(flag) && std::ranges::count(split(flag.name, ','), name) > 0) return &flag;
    }
  }
  return nullptr;
}

int parse_and_run(const Command& program, int argc, const char* const* argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto dashes = std::ranges::find(words, "--");
  refuse_other_tools_flags(program, {words.begin(), dashes});
  CLI::App app(program.summary, program.name);
  app.set_version_flag("--version", program.name + " " + std::string(version()));
  declare(app, program, words);
  try {
    app.parse(static_cast<int>(dashes - words.begin()) + 1, argv);
  } catch (const CLI::CallForHelp&) {
    std::cout << help_of(app, program);
    return 0;
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    throw bad_input(error.what());
  }
  return run(app, program, program, {dashes == words.end() ? dashes : dashes + 1, words.end()});
}

}  // namespace nndyno::cli
