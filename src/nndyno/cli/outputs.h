#pragma once

#include <deque>

#include "nndyno/cli/command.h"
#include "nndyno/result/document.h"

namespace nndyno::cli {

// Where a command's result goes: the terminal, and the files that its flags name.
class Outputs {
 public:
  using Exporter = std::function<std::string(const Document&)>;

  // With --json, --csv and --markdown.
  Outputs();

  // Adds a format of this command's own. Call it before flags().
  void add(std::string flag, std::string help, Exporter exporter);
  FlagGroup flags();

  // Checks the destinations, measures, writes them all, and returns the exit status.
  int publish(const std::function<Document()>& measure) const;

  // Where that format goes unless its flag was given.
  void default_path(std::string_view flag, const std::string& path);

  // The file that a flag such as "--json" named.
  std::optional<std::string> path_of(std::string_view flag) const;

  // Throws if an output would be written over this file.
  void keep_clear_of(const std::string& file) const;

 private:
  struct Format {
    std::string flag;
    std::string help;
    Exporter exporter;
    std::optional<std::string> path;
  };

  void check_destinations() const;

  std::deque<Format> formats_;
};

int exit_status(ErrorKind kind);
int exit_status(const Document& document);

}  // namespace nndyno::cli
