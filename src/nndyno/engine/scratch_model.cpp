#include "nndyno/engine/scratch_model.h"

#include <fstream>

namespace nndyno {
namespace {

void write_stream(const Path& file, const ScratchModel::Write& write) {
  std::filesystem::create_directories(file.parent_path());
  std::ofstream out(file, std::ios::binary);
  write(out);
  out.close();
  if (!out) throw file_error(file, "write");
}

}  // namespace

Model ScratchModel::write(const Model& original, const Write& write) {
  if (!folder_) folder_.emplace();
  Model copy = original;
  copy.path = folder_->path() / copy.path.filename();
  copy.temporary = true;
  copy.summary.external_files.clear();
  add_weights(original, {}, copy);
  std::filesystem::remove(copy.path);  // the worker may still have the last one mapped
  write_stream(copy.path, write);
  return copy;
}

void ScratchModel::add_file(const Path& name, const Write& write, Model& copy) const {
  const Path file = folder_->path() / copy.summary.external_files.emplace_back(name);
  if (!std::filesystem::exists(file)) write_stream(file, write);
}

// Runtimes refuse weights that a link brings in from another folder, so they are copied.
void ScratchModel::add_weights(const Model& from, const Path& folder, Model& copy) const {
  for (const std::string& name : from.summary.external_files)
    add_file(folder / name, [&](std::ostream& out) { out << FileBytes(from.path.parent_path() / name).text(); }, copy);
}

}  // namespace nndyno
