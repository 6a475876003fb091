#include "nndyno/engine/saved_folder.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/facts.h"
#include "nndyno/store/folder.h"

namespace nndyno {
namespace {

constexpr const char* kSavedList = ".saved";
constexpr const char* kSavedDraft = ".draft";

void copy_new_file(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::create_directories(to.parent_path(), error);
  std::filesystem::copy_file(from, to, std::filesystem::copy_options::skip_existing, error);
  using std::filesystem::perms;
  if (!error)  // a quantiser may have made it executable, and a cache read-only
    permissions(
        to,
        (status(to).permissions() | perms::owner_write) & ~(perms::owner_exec | perms::group_exec | perms::others_exec),
        error);
  errno = error.value();
  if (error) throw file_error(to, "write");
}

std::vector<std::string> files_below(const Path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_directory()) names.push_back(entry.path().lexically_relative(folder));
  }
  return names;
}

// Those that are ours to remove. Throws if it holds any other.
std::vector<std::string> saved_files(const Path& folder) {
  claim_folder(folder);
  const std::vector<std::string> listed = std::filesystem::exists(folder / kSavedList)
                                              ? split(FileBytes(folder / kSavedList).text(), '\n')
                                              : std::vector<std::string>();
  std::vector<std::string> there = files_below(folder);
  std::erase_if(there, [](const Path& name) { return name == ".nndyno" || *name.begin() == kSavedDraft; });
  for (const std::string& name : there) {
    require(std::ranges::count(listed, name) > 0,
            fmt::format("--save: {} holds {}, which an earlier --save did not write; name a new or an empty folder",
                        folder.string(), name));
  }
  return there;
}

}  // namespace

void check_saved_folder(const Path& folder, const std::vector<ModelPtr>& models) {
  for (const std::string& name : saved_files(folder)) {
    for (const ModelPtr& model : models) {
      std::error_code absent;
      require(!std::filesystem::equivalent(folder / name, model->path, absent),
              fmt::format("--save would replace {}; name another folder", model->record.source));
    }
  }
}

void replace_saved_folder(const Path& folder, const std::function<void(const Path& draft)>& fill) {
  namespace fs = std::filesystem;
  const Path draft = folder / kSavedDraft;
  fs::remove_all(draft);
  fs::create_directory(draft);
  fill(draft);
  const std::vector<std::string> old = saved_files(folder);
  const std::vector<std::string> fresh = files_below(draft);
  for (const std::string& name : old) fs::remove(folder / name);
  std::error_code in_use;
  for (const std::string& name : old) {
    if (Path(name).has_parent_path()) fs::remove(folder / Path(name).parent_path(), in_use);
  }
  write_file(folder / kSavedList, join(fresh, "\n") + "\n" + join({kSavedList, kSavedReport, kSavedResult}, "\n"));
  for (const std::string& name : fresh) {
    fs::create_directories((folder / name).parent_path());
    fs::rename(draft / name, folder / name);
  }
  fs::remove_all(draft);
}

void copy_model(const Model& model, const Path& file) {
  copy_new_file(model.path, file);
  for (const std::string& weights : model.summary.external_files)
    copy_new_file(model.path.parent_path() / weights, file.parent_path() / weights);
}

void copy_companions(const Model& model, const Path& folder) {
  const ModelFacts facts = facts_of(model);
  std::vector<std::string> names = companion_names();
  names.push_back(facts.file_name + ".json");
  for (const std::string& name : names) {
    if (const auto file = facts.find(name)) copy_new_file(*file, folder / name);
  }
}

}  // namespace nndyno
