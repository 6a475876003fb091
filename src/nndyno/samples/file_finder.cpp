#include "nndyno/samples/file_finder.h"

#include "nndyno/core/text.h"
#include "nndyno/os/file.h"

namespace nndyno {

FileFinder::FileFinder(const std::vector<std::string>& files) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (const Path& name : {Path(files[i]).filename(), Path(files[i]).stem()}) {
      if (const auto [at, added] = places_.emplace(lowercase(name.string()), i); !added) at->second.reset();
    }
    longest_ = std::max(longest_, files[i].size());
  }
  for (std::size_t i = 0; i < files.size(); ++i) places_[files[i]] = i;
}

std::optional<std::size_t> FileFinder::find(std::string_view path) const {
  std::string name(path.substr(path.size() - std::min(path.size(), longest_ + 1)));
  std::ranges::replace(name, '\\', '/');
  for (;; name.erase(0, name.find('/') + 1)) {  // a row's path may begin above the samples' folder
    for (const std::string& key : {name, lowercase(name)}) {
      if (const auto found = places_.find(key); found != places_.end()) return found->second;
    }
    if (name.find('/') == std::string::npos) return std::nullopt;
  }
}

}  // namespace nndyno
