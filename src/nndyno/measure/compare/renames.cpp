#include "nndyno/measure/compare/renames.h"

#include <set>

#include "nndyno/os/file.h"

namespace nndyno::comparing {
namespace {

std::set<ModelId> models_of(std::span<const Document> documents) {
  std::set<ModelId> models;
  for (const Document& document : documents) {
    for (const Result& result : document.results) models.emplace(result.model_name(), result.model.source);
  }
  return models;
}

std::string slashed(const Path& path) { return "/" + path.lexically_normal().string(); }

// Whether the name is the end of the file's path, of that without its extension, or of its folder's.
bool could_name(const std::string& name, const Path& source) {
  const auto ends = [tail = slashed(name)](const Path& path) { return slashed(path).ends_with(tail); };
  return ends(source) || ends(Path(source).replace_extension()) || ends(source.parent_path());
}

}  // namespace

std::map<ModelId, std::string> find_renames(std::span<const Document> old, std::span<const Document> fresh) {
  const std::set<ModelId> before = models_of(old);
  const std::set<ModelId> after = models_of(fresh);
  const auto has_name = [](const std::set<ModelId>& models, const std::string& name) {
    const auto next = models.lower_bound({name, ""});
    return next != models.end() && next->first == name;
  };
  std::multimap<std::string, std::string> names_by_source;
  std::multimap<Path, ModelId> newly_named;  // by the file's name
  for (const auto& [name, source] : after) {
    names_by_source.emplace(slashed(source), name);
    if (!has_name(before, name)) newly_named.emplace(Path(source).filename(), ModelId(name, source));
  }

  std::map<ModelId, std::string> renames;
  for (const auto& [name, source] : before) {
    if (after.contains({name, source}) || !could_name(name, source)) continue;
    std::set<std::string> names;
    for (auto [at, end] = names_by_source.equal_range(slashed(source)); at != end; ++at) {
      if (could_name(at->second, source)) names.insert(at->second);
    }
    if (names.empty() && !has_name(after, name)) {  // it may lie in another checkout
      for (auto [at, end] = newly_named.equal_range(Path(source).filename()); at != end; ++at) {
        const auto& [new_name, new_source] = at->second;
        if (could_name(new_name, source) && could_name(name, new_source)) names.insert(new_name);
      }
    }
    if (names.size() == 1) renames[{name, source}] = *names.begin();
  }
  return renames;
}

}  // namespace nndyno::comparing
