// A file or a folder in a format that only the user's adapter knows.
#include "nndyno/core/text.h"
#include "nndyno/formats/format.h"
#include "nndyno/store/folder.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

ModelSummary summarize_opaque(const Path& path) {
  ModelSummary summary{.format = ModelFormat::opaque};
  if (!std::filesystem::is_directory(path)) {
    refuse_lfs_pointer(path, FileBytes(path).text());
    return summary;
  }
  for (const Path& file : walk_folder(path).files) {
    refuse_lfs_pointer(file, FileBytes(file).text());
    summary.external_files.push_back(path.filename() / file.lexically_relative(path));
  }
  if (summary.external_files.empty()) throw bad_input(path.string() + " is empty");
  return summary;
}

const Registration<Format> kOpaque({.id = ModelFormat::opaque,
                                    .summarize = summarize_opaque,
                                    .no_layers = "is in a format that only its adapter reads, and this command needs "
                                                 "the graph; check its outputs with `nndyno suite`"});

}  // namespace

std::string opaque_format_name(const Path& path) {
  const std::string extension = (path.has_filename() ? path : path.parent_path()).extension();
  return extension.empty() ? "" : lowercase(extension.substr(1));
}

}  // namespace nndyno
