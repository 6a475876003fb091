#include "nndyno/engine/scratch_model.h"

#include <fstream>

namespace nndyno {

Model ScratchModel::write(const Model& original, const std::function<void(std::ostream&)>& write) {
  if (!folder_) folder_.emplace();
  Model copy = original;
  copy.path = folder_->path() / copy.path.filename();
  copy.temporary = true;
  copy.summary.external_files.clear();
  add_weights(original, {}, copy);
  std::filesystem::remove(copy.path);  // the worker may still have the last one mapped
  std::ofstream out(copy.path, std::ios::binary);
  write(out);
  out.close();
  if (!out) throw file_error(copy.path, "write");
  return copy;
}

// Runtimes refuse weights that a link brings in from another folder, so they are copied.
void ScratchModel::add_weights(const Model& from, const Path& folder, Model& copy) const {
  for (const std::string& name : from.summary.external_files) {
    const Path file = folder_->path() / copy.summary.external_files.emplace_back(folder / name);
    if (std::filesystem::exists(file)) continue;
    std::filesystem::create_directories(file.parent_path());
    write_file(file, FileBytes(from.path.parent_path() / name).bytes());
  }
}

}  // namespace nndyno
