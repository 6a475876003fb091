#include "nndyno/engine/model_folder.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/formats/format.h"
#include "nndyno/result/doubts.h"
#include "nndyno/store/folder.h"

namespace nndyno {
namespace {

bool is_hidden(const Path& file) { return file.filename().string().starts_with('.'); }

// The file, or the outermost folder around it, that an adapter claims.
std::optional<Path> claimed_model(const Path& file, const Path& folder, const AdapterFormats& adapter_formats) {
  Path path = folder;
  for (const Path& part : file.lexically_relative(folder)) {
    if (path /= part; !is_hidden(path) && adapter_formats.cover(path)) return path;
  }
  return std::nullopt;
}

// One that is hidden, packed, or in a format that nndyno does not run. macOS leaves a ._NAME beside each file.
bool may_be_meant(const Path& file) {
  static const std::set<std::string> kExtensions{".ckpt", ".dlc",         ".engine", ".h5",  ".keras",
                                                 ".lite", ".mlmodel",     ".pt",     ".pt2", ".pth",
                                                 ".tfl",  ".safetensors", ".task"};
  if (file.filename().string().starts_with("._")) return false;
  const std::string extension = lowercase(file.extension().string());
  const Path plain = extension == ".gz" || extension == ".zip" ? file.stem() : file.filename();
  return kExtensions.contains(extension) || plain == "saved_model.pb" ||
         (plain == file.filename() ? looks_like_model(file) : has_model_extension(plain));
}

}  // namespace

Warning passed_over(const Path& folder, std::string_view what, const std::vector<std::string>& names) {
  return {Doubt::passed_over,
          fmt::format("{}: passed over {} ({}): {}", folder.string(), what, names.size(), some_of(names)),
          {{"count", names.size()}}};
}

ModelFolder read_model_folder(const Path& folder, const AdapterFormats& adapter_formats) {
  const FolderListing listing = walk_folder(folder);
  ModelFolder found;
  std::vector<std::string> unread;
  for (const Path& file : listing.files) {
    if (const auto claimed = claimed_model(file, folder, adapter_formats)) {
      if (found.models.empty() || found.models.back() != claimed) found.models.push_back(*claimed);
      continue;
    }
    // Weights beside it show that a damaged .xml was meant as a model.
    std::error_code absent;
    const bool has_weights =
        has_model_extension(file) && std::filesystem::exists(Path(file).replace_extension(".bin"), absent);
    const bool model = !is_hidden(file) && (has_weights || looks_like_model(file));
    (model ? found.models : found.others).push_back(file);
    if (!model && may_be_meant(file)) unread.push_back(file.lexically_relative(folder));
  }
  std::vector<std::string> links;
  for (const auto& [path, cause, hides_files] : listing.passed_over) {
    if (hides_files || (has_model_extension(path) && !is_hidden(path))) {
      found.models.push_back(path);
    } else {
      links.push_back(fmt::format("{} ({})", path.lexically_relative(folder).string(), cause));
    }
  }
  std::ranges::sort(found.models);
  if (!unread.empty())
    found.warnings.push_back(passed_over(folder, "models that are hidden, packed or in another format", unread));
  if (!links.empty()) found.warnings.push_back(passed_over(folder, "links", links));
  return found;
}

NameChoices name_choices(const Path& model, const std::optional<Path>& folder) {
  const Path own = model.has_filename() ? model.filename() : model.parent_path().filename();
  const Path inside = folder && model != folder ? model.lexically_relative(*folder) : own;
  return {Path(inside).replace_extension(), inside, model};
}

std::vector<std::string> choose_names(const std::vector<NameChoices>& choices) {
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), [](const NameChoices& one) { return one.front(); });
  for (std::size_t level = 1; level < 3; ++level) {
    std::map<std::string, std::set<std::string>> owners;  // one file that is named twice is no clash
    for (std::size_t i = 0; i < names.size(); ++i) owners[names[i]].insert(choices[i].back());
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (owners[names[i]].size() > 1) names[i] = choices[i][std::min(level, choices[i].size() - 1)];
    }
  }
  return names;
}

}  // namespace nndyno
