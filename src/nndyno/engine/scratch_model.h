// Where edited copies of a model are written, one after another, for a worker to load.
#pragma once

#include <iosfwd>

#include "nndyno/engine/models.h"

namespace nndyno {

class ScratchModel {
 public:
  using Write = std::function<void(std::ostream&)>;

  // The copy takes the last one's place, and has the original's external weights beside it.
  Model write(const Model& original, const Write& write);

  // Puts a file of weights beside the copy, unless an earlier copy had one of that name.
  void add_file(const Path& name, const Write& write, Model& copy) const;

  // Puts another model's external weights into a folder beside the copy.
  void add_weights(const Model& from, const Path& folder, Model& copy) const;

 private:
  std::optional<TemporaryDirectory> folder_;
};

}  // namespace nndyno
