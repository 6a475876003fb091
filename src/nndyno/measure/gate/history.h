// What became of the models since a git revision.
#pragma once

#include "nndyno/engine/models.h"
#include "nndyno/store/git.h"

namespace nndyno {

// One of today's models.
struct ModelHistory {
  ModelPtr model;
  ModelPtr old;  // null if it is unchanged or new
  bool unchanged = false;
  bool untracked = false;               // git knows nothing of it, so it may be old all the same
  std::optional<std::string> old_name;  // the file that it was renamed from, or replaces
};

struct History {
  std::vector<ModelHistory> models;
  std::vector<std::string> deleted;  // from the folders among `sources`
};

// The old models are named with `suffix`, and their files last as long as the revision. One that cannot be had or read
// comes with its error.
History history_of(const std::vector<ModelPtr>& models, const std::vector<std::string>& sources,
                   const Revision& revision, const std::string& suffix, const Device& device, const Claims& claims);

}  // namespace nndyno
