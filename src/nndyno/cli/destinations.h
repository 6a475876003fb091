// The one guard between what a command writes and what it reads.
#pragma once

#include <map>
#include <span>

#include "nndyno/os/watched_file.h"
#include "nndyno/result/document.h"

namespace nndyno::cli {

// The last line of all our Markdown, by which a later run knows the file. No viewer shows it.
inline constexpr std::string_view kMarkdownMark = "[//]: # (written by nndyno)\n";

class Destinations {
 public:
  // What the command writes, by flag.
  void add_file(const std::string& flag, const Path& file) { files_[flag] = file; }
  void add_folder(const std::string& flag, const Path& folder) { folders_[flag] = folder; }
  bool has(const std::string& flag) const { return files_.contains(flag) || folders_.contains(flag); }

  // A file or a folder that the command uses. One that it only finds on its way needs no call.
  void add_input(const Path& path) { inputs_.push_back(path); }
  // A folder of which it may read any file.
  void add_samples(const Path& folder) { sample_folders_.push_back(folder); }

  // The new result will hold all of this one, so --json may replace it. Empty stands for the file of --json itself.
  void continue_result(const Path& file) { continued_.push_back(file); }

  // Removes what an earlier run wrote to the files, so that it cannot pass for this run's.
  void withdraw_earlier() const;

  // Throws for a clash that can be seen now. From here on, reading a file that would be replaced throws too.
  void claim();

  // Throws if that has happened, even where the command went on, since it then lacked an input.
  void check_unread(std::span<const Document> documents) const;

 private:
  bool is_continued(const std::string& flag, const Path& file) const;
  bool is_input(const Path& file) const;
  void check_folder(const std::string& flag, const Path& folder) const;

  std::map<std::string, Path> files_;
  std::map<std::string, Path> folders_;
  std::vector<Path> inputs_;
  std::vector<Path> sample_folders_;
  std::vector<Path> continued_;
  std::map<std::string, WatchedFile> watched_;
};

}  // namespace nndyno::cli
