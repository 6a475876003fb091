// What became of the models since a git revision.
#pragma once

#include "nndyno/engine/models.h"
#include "nndyno/store/git.h"

namespace nndyno {

// One of today's models.
struct ModelHistory {
  ModelPtr model;
  ModelPtr old;                         // null if it is unchanged or new
  bool unchanged = false;               // and so is every file that its run reads
  bool untracked = false;               // git knows nothing of it, so it may be old all the same
  std::optional<std::string> old_name;  // the file that it was renamed from, or replaces
};

struct History {
  std::vector<ModelHistory> models;
  std::vector<std::string> deleted;                // from the folders among the sources
  std::map<std::string, bool> absent_submodules;   // likewise, and whether each is at the commit that it was
  std::map<std::string, std::string> old_weights;  // a copy of each changed file of weights that a target names
};

// What the user named.
struct Named {
  std::vector<std::string> models;
  std::vector<Target> targets;
  std::optional<std::string> tokenizer;
};

// The old models are named with `suffix`, and their files last as long as the revision. One that cannot be had or read
// comes with its error.
History history_of(const std::vector<ModelPtr>& models, const Named& sources, const Revision& revision,
                   const std::string& suffix, Device& device);

}  // namespace nndyno
