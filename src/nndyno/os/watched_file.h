// Tells whether a file that is about to be replaced is read first, under whichever name.
#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// While one lives, any attempt of this process to read the file throws bad_input.
class WatchedFile {
 public:
  // The file must exist.
  WatchedFile(const Path& file, std::string refusal);
  WatchedFile(const WatchedFile&) = delete;
  ~WatchedFile();

  // Also if that error was caught.
  bool was_wanted() const;

 private:
  friend void before_reading(const Path& file);

  Path file_;
  std::string refusal_;
  bool wanted_ = false;
};

// FileBytes and open_to_read call it. So does a reader that lists files which it may never open.
void before_reading(const Path& file);

}  // namespace nndyno
