// The only file that knows the TOML library.
#include "nndyno/cli/project.h"

#include <fmt/format.h>

#include <array>
#include <set>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/store/hub.h"
#include "nndyno/store/text_file.h"

namespace nndyno::cli {
namespace {

constexpr std::uintmax_t kMostProjectBytes = 64 << 10;
constexpr std::ptrdiff_t kMostDotsInLine = 1000;  // the library recurses once for each part of a dotted key

using FlagsByKey = std::map<std::string, const Flag*>;

FlagsByKey flags_by_key(const Command& command) {
  FlagsByKey flags;
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (flag.name != kConfigFlag && flag.name != kNoConfigFlag) flags[project_key(flag)] = &flag;
    }
  }
  return flags;
}

std::string plain_key(std::string_view key) { return join(split(lowercase(key), '_'), "-"); }

toml::table parse_project(const Path& file) {
  const TextFile content(file);
  require(std::filesystem::file_size(file) <= kMostProjectBytes, file.string() + " is larger than 64 KiB");
  std::string text(content.text());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  for (const std::string& line : split(text, '\n'))
    require(std::ranges::count(line, '.') <= kMostDotsInLine, file.string() + " has a line with more than 1,000 dots");
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw bad_input(fmt::format("{}, line {}: {}; text goes in quotes, as in limit = \"3%\"", file.string(),
                                error.source().begin.line, error.description()));
  }
}

std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  throw bad_input("it takes text or a number here");
}

std::vector<std::string> list_texts(const toml::node& node) {
  if (!node.is_array()) return {scalar_text(node)};
  std::vector<std::string> texts;
  for (const toml::node& item : *node.as_array()) texts.push_back(scalar_text(item));
  return texts;
}

std::vector<std::string> words_for(const Flag& flag, const toml::node& node) {
  if (flag.value.empty() || (flag.value.starts_with('[') && flag.value.ends_with(']') && node.is_boolean())) {
    require(node.is_boolean(), "it takes true or false");
    return std::vector<std::string>(node.as_boolean()->get() ? 1 : 0);
  }
  if (node.is_table() && (flag.value.find('=') != std::string::npos || flag.value == "TARGET")) {
    std::map<toml::source_position, std::string> words;  // the library sorts by name, and the first is the baseline
    for (const auto& [name, value] : *node.as_table())
      words[name.source().begin] = fmt::format("{}={}", name.str(), join(list_texts(value), ","));
    return mapped(words, [](const auto& word) { return word.second; });
  }
  std::vector<std::string> texts = list_texts(node);
  if (flag.repeats || texts.size() <= 1) return texts;
  require(flag.value.find(',') != std::string::npos || flag.value == "LIST", "this command takes only one");
  return {join(texts, ",")};
}

std::string path_from(const Path& folder, const std::string& path) {
  return path.empty() || path == "-" || path.starts_with(kHubPrefix) ? path : (folder / path).string();
}

// A target's paths follow an @, a + or an =, and are told from its other words by being there.
std::string target_from(const Path& folder, std::string target) {
  for (std::size_t at = 0; (at = target.find_first_of("@+=", at)) != std::string::npos;) {
    ++at;
    const std::string word = target.substr(at, target.find_first_of(",:+", at) - at);
    std::error_code absent;
    if (word.find_first_of("/.") == std::string::npos || word.starts_with('/') ||
        !std::filesystem::exists(folder / word, absent))
      continue;
    const std::string prefix = join(split(join(split((folder / "").string(), ','), "\\,"), ':'), "\\:");
    target.insert(at, prefix);
    at += prefix.size();
  }
  return target;
}

std::string word_from(const Path& folder, const Flag& flag, const std::string& word) {
  if (flag.value == "TARGET") return target_from(folder, word);
  const auto start = path_start(flag, word, folder);
  return start ? word.substr(0, *start) + path_from(folder, word.substr(*start)) : word;
}

// A flag that means something else in one command than in the others that have it.
struct OwnMeaning {
  std::string_view command;
  std::string_view key;
  std::string_view meaning;  // empty if it is plain that a key at the top is not meant for it
};

constexpr std::array<OwnMeaning, 10> kOwnMeanings{{
    {"diff", "max-error", ""},  // elsewhere a limit; here it starts a search, whose success is the verdict
    {"inspect", "dim", ""},     // any file can be inspected, whatever the project's models need
    {"inspect", "shape", ""},
    {"profile", "against", ""},  // or an unchanged model could not be profiled
    {"profile", "max-time", ""},
    {"score", "results", "detections, and not results of nndyno's"},
    {"stress", "processes", "the processes that run at once, and not in turn"},
    {"stress", "threads", "the threads that call the runtime, and not those that it computes with"},
    {"suite", "pause", "the sleep between tests, and not before each run"},
    {"tune", "max-time", "the time for the whole search, and not for timing"},
}};

class ProjectReader {
 public:
  ProjectReader(const Path& file, const Command& program, const Command& command) : file_(file), command_(command) {
    for (const Command& one : program.subcommands) {
      if (find_flag(one, kConfigFlag) == nullptr) continue;
      commands_[one.name] = &one;
      any_flag_.merge(flags_by_key(one));
    }
  }

  // A command's own table comes last, and so overrides the keys at the top.
  ProjectValues read(const std::set<std::string>& typed) {
    const toml::table whole = parse_project(file_);
    take(whole, any_flag_, true, "");
    std::vector<OwnMeaning> unclear;
    for (const OwnMeaning& own : kOwnMeanings) {
      if (own.command == command_.name && values_.erase(std::string(own.key)) > 0 && !own.meaning.empty())
        unclear.push_back(own);
    }
    for (const auto& [key, node] : whole) {
      if (!is_commands_table(key.str(), node)) continue;
      const Command& meant = *commands_.at(plain_key(key.str()));
      take(*node.as_table(), flags_by_key(meant), &meant == &command_, meant.name);
    }
    for (const auto& [command, key, meaning] : unclear) {
      require(values_.contains(std::string(key)) || typed.contains(std::string(key)),
              fmt::format("{0}: {1} is at the top, but for {2} it means {3}; move it to the table of the command that "
                          "it is for, or give {2} its own in [{2}]",
                          file_.string(), key, command, meaning));
    }
    for (const std::string& key : typed) values_.erase(key);
    return values_;
  }

 private:
  bool is_commands_table(std::string_view key, const toml::node& node) const {
    return node.is_table() && commands_.contains(plain_key(key));
  }

  void take(const toml::table& table, const FlagsByKey& known, bool applies, const std::string& title) {
    const FlagsByKey ours = flags_by_key(command_);
    std::set<std::string> seen;
    for (const auto& [spelt, node] : table) {
      if (title.empty() && is_commands_table(spelt.str(), node)) continue;
      const std::string key = plain_key(spelt.str());
      const std::string place = fmt::format("{}, line {}: ", file_.string(), spelt.source().begin.line);
      if (!known.contains(key)) throw bad_input(place + unknown_key(key, known, title));
      require(seen.insert(key).second, place + key + " is given twice");
      if (!applies || !ours.contains(key)) continue;
      try {
        values_[key] = words_for(*ours.at(key), node);
      } catch (const Error& error) {
        throw bad_input(place + key + ": " + error.what());
      }
      for (std::string& word : values_[key]) word = word_from(file_.parent_path(), *ours.at(key), word);
    }
  }

  std::string unknown_key(const std::string& key, const FlagsByKey& known, const std::string& title) const {
    static const Settings kOtherWords{{"samples", "input"}, {"targets", "on"}, {"target", "on"}};
    std::vector<std::string> names;
    for (const auto& [name, flag] : known) names.push_back(name);
    for (const auto& [name, command] : commands_) {
      if (title.empty()) names.push_back(name);
    }
    const auto guess = kOtherWords.contains(key) ? kOtherWords.at(key) : nearest(key, names);
    return fmt::format("unknown key '{}'{}; {}", key, title.empty() ? "" : " in [" + title + "]",
                       guess ? "did you mean " + *guess + "?" : "the keys are the flags' names, without their dashes");
  }

  Path file_;
  const Command& command_;
  std::map<std::string, const Command*> commands_;
  FlagsByKey any_flag_;
  ProjectValues values_;
};

}  // namespace

void add_project_flags(Command& program) {
  const auto by_the_parser = [](const std::string&) {};
  for (Command& command : program.subcommands) {
    if (!command.subcommands.empty()) continue;
    command.groups.push_back(
        {"Project",
         {{kConfigFlag, "FILE", "take the flags that are not given from this file (default: nndyno.toml)",
           by_the_parser},
          {kNoConfigFlag, "", "do not read nndyno.toml", by_the_parser}}});
  }
}

std::optional<Path> find_project_file() {
  const auto is_there = [](const Path& path) {
    std::error_code absent;
    return std::filesystem::exists(std::filesystem::symlink_status(path, absent));
  };
  constexpr const char* kName = "nndyno.toml";
  if (is_there(kName)) return kName;
  std::optional<Path> nearest_file;
  Path up;
  std::error_code gone;
  for (Path folder = std::filesystem::current_path(gone); folder.has_relative_path(); folder = folder.parent_path()) {
    if (!nearest_file && is_there(folder / kName)) nearest_file = up / kName;
    if (is_there(folder / ".git")) return nearest_file;
    up /= "..";
  }
  return std::nullopt;
}

std::string project_key(const Flag& flag) {
  if (flag.name.starts_with('-')) return split(flag.name, ',').back().substr(2);
  return lowercase(flag.name) + (flag.name.ends_with('S') ? "" : "s");
}

// The help's name for a flag's value tells whether it holds a path.
std::optional<std::size_t> path_start(const Flag& flag, const std::string& word, const Path& folder) {
  static const std::set<std::string> kPaths{"FILE", "DIR", "PATH", "[FILE]", "[DIR]"};
  if (std::error_code absent; flag.value == "[NAME=]PATH")
    return std::filesystem::exists(folder / word, absent) ? 0 : word.find('=') + 1;
  return kPaths.contains(flag.value) || !flag.name.starts_with('-') ? std::optional<std::size_t>(0) : std::nullopt;
}

ProjectValues read_project(const Path& file, const Command& program, const Command& command,
                           const std::set<std::string>& typed) {
  return ProjectReader(file, program, command).read(typed);
}

}  // namespace nndyno::cli
