// nndyno.toml, whose keys are the commands' flags. docs/project.md gives the rules.
#pragma once

#include <set>

#include "nndyno/cli/command.h"
#include "nndyno/os/file.h"

namespace nndyno::cli {

inline constexpr const char* kConfigFlag = "--config";
inline constexpr const char* kNoConfigFlag = "--no-config";

// Gives those two flags to each of the program's commands so far that has no commands of its own.
void add_project_flags(Command& program);

// In the working folder, or in one above it within the same git repository.
std::optional<Path> find_project_file();

// What the file calls a flag: "max-time" for --max-time, and "models" for MODEL.
std::string project_key(const Flag& flag);

// Where a path begins in a word that is given to this flag, and that is read in that folder. Absent if it holds none.
std::optional<std::size_t> path_start(const Flag& flag, const std::string& word, const Path& folder = {});

// What the file gives this command's flags, by their keys, as the words that would be typed in the working folder.
// It leaves out the keys that were `typed`. Throws bad_input for a key that it does not know, whichever command that is
// for.
using ProjectValues = std::map<std::string, std::vector<std::string>>;
ProjectValues read_project(const Path& file, const Command& program, const Command& command,
                           const std::set<std::string>& typed = {});

}  // namespace nndyno::cli
