#include "nndyno/os/watched_file.h"

#include <mutex>
#include <vector>

namespace nndyno {
namespace {

std::mutex watch_mutex;
std::vector<WatchedFile*> watched_files;

}  // namespace

WatchedFile::WatchedFile(const Path& file, std::string refusal)
    : file_(std::filesystem::absolute(file)), refusal_(std::move(refusal)) {
  const std::scoped_lock lock(watch_mutex);
  watched_files.push_back(this);
}

WatchedFile::~WatchedFile() {
  const std::scoped_lock lock(watch_mutex);
  std::erase(watched_files, this);
}

bool WatchedFile::was_wanted() const {
  const std::scoped_lock lock(watch_mutex);
  return wanted_;
}

void before_reading(const Path& file) {
  const std::scoped_lock lock(watch_mutex);
  for (WatchedFile* watched : watched_files) {
    if (std::error_code absent; !std::filesystem::equivalent(file, watched->file_, absent)) continue;
    watched->wanted_ = true;
    throw bad_input(watched->refusal_);
  }
}

}  // namespace nndyno
