// A git repository's files as they were at one revision. It only reads: the work tree and the index stay as they are.
#pragma once

#include <map>

#include "nndyno/core/error.h"
#include "nndyno/core/runtime.h"
#include "nndyno/os/file.h"
#include "nndyno/os/names.h"

namespace nndyno {

struct GitOptions {
  bool offline = false;
  Duration timeout{};  // of one call to git
  Observer observer;
};

// Names are paths from the repository's top. Each function throws bad_input with git's own words if that fails.
class Revision {
 public:
  // Of the repository that holds the working folder.
  Revision(const std::string& revision, GitOptions options);

  const std::string& commit() const { return commit_; }
  const Path& top() const { return top_; }
  std::vector<Path> names() const;

  // Of a file or a folder of the work tree. Absent if it lies outside.
  std::optional<Path> name_of(const Path& path) const;
  // Whether the index has it, or a file below it.
  bool tracks(const Path& name) const;

  // Today's submodules that are not checked out, and whether each is at the commit that it was.
  std::map<Path, bool> absent_submodules() const;

  // Whether there was anything of that name, if only a link that leads out of the repository.
  bool had(const Path& name) const;
  // These three follow the links that git holds.
  bool had_file(const Path& name) const { return blob_of(name) != nullptr; }
  std::vector<Path> files_below(const Path& folder) const;
  // Whether it had the bytes that `file` has. Nothing is fetched from Git LFS for that.
  bool same(const Path& name, const Path& file, const std::string& sha256) const;

  // Writes the file below copies(), with its content from Git LFS if it is kept there, and returns its path.
  Path extract(const Path& name) const;
  Path copies() const { return scratch_.path() / "files"; }

 private:
  struct Blob {
    std::string id;
    bool link = false;
  };

  // False if git's exit status is 1, by which it says no.
  bool run(const std::vector<std::string>& words, const Path& output, const Path& input = kNullDevice) const;
  std::string ask(const std::vector<std::string>& words) const;
  Path followed(const Path& name) const;
  const Blob* blob_of(const Path& name) const;
  Path stored(const Blob& blob) const;
  void fetch_large_file(const Path& name, const Path& pointer, const std::string& sha256, const Path& copy) const;

  GitOptions options_;
  TemporaryDirectory scratch_;
  Path top_ = ".";
  std::string commit_;
  std::map<Path, Blob> blobs_;
  std::map<Path, std::string> submodules_;  // the commit of each
};

}  // namespace nndyno
