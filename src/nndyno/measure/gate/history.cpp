#include "nndyno/measure/gate/history.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/formats/format.h"
#include "nndyno/store/hub.h"
#include "nndyno/store/sha256.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

bool goes_with_models(const Path& file) {
  static const std::vector<std::string> kNames = companion_names();
  const std::string name = file.filename();
  return name.ends_with("config.json") || std::ranges::count(kNames, name) > 0;
}

// That of the models which such a file goes with.
Path folder_served(const Path& file) {
  const Path folder = file.parent_path();
  return folder.filename() == kPoolingFolder ? folder.parent_path() : folder;
}

// Loose, since quantising or converting a model may change its tensors' names, types and sizes.
bool does_the_same_job(const Model& old, const Model& fresh) {
  if (old.summary.signatures.empty() || fresh.summary.signatures.empty()) return true;  // there is no telling
  const Signature& a = old.summary.signatures.front();
  const Signature& b = fresh.summary.signatures.front();
  const auto rank = [](const TensorInfo& tensor) { return tensor.shape.size(); };
  return std::ranges::is_permutation(a.inputs, b.inputs, {}, rank, rank);
}

class Historian {
 public:
  Historian(const Revision& revision, std::string suffix, const Device& device, const AdapterFormats& adapter_formats)
      : revision_(revision), suffix_(std::move(suffix)), device_(device), adapter_formats_(adapter_formats) {
    for (const Path& name : revision.names()) {
      std::error_code absent;
      if (was_model(name) && !fs::exists(fs::symlink_status(revision.top() / name, absent))) gone_.insert(name);
      if (goes_with_models(name)) companions_.emplace(folder_served(name), name);
    }
  }

  History of(const std::vector<ModelPtr>& models, const Named& sources) {
    History history{.old_weights = old_weights(sources.targets)};
    if (sources.tokenizer) old_tokenizer_ = old_tokenizer(*sources.tokenizer);
    named_files_changed_ = old_tokenizer_ || !history.old_weights.empty();
    std::vector<ModelHistory*> added;
    history.models.reserve(models.size());
    for (const ModelPtr& model : models) {
      ModelHistory& own = history.models.emplace_back(ModelHistory{model});
      if (model->error) continue;
      const auto name = model->record.source.starts_with(kHubPrefix) ? std::nullopt : revision_.name_of(model->path);
      if (name && revision_.had(*name)) {
        own.unchanged = is_same(*model, *name) && is_fed_the_same(*model, *name);
        if (!own.unchanged) own.old = old_version(*name, *model);
      } else {
        own.untracked = !name || !revision_.tracks(*name);
        added.push_back(&own);
      }
    }
    std::erase_if(added, [&](ModelHistory* own) { return find_rename(*own); });
    find_replacements(added);
    for (const Path& name : gone_) {
      if (lies_among(name, sources.models)) history.deleted.push_back(name);
    }
    for (const auto& [name, unchanged] : revision_.absent_submodules()) {
      if (lies_among(name, sources.models)) history.absent_submodules[name] = unchanged;
    }
    return history;
  }

 private:
  bool lies_among(const Path& name, const std::vector<std::string>& sources) const {
    return std::ranges::any_of(sources, [&](const std::string& source) {
      const auto folder = fs::is_directory(source) ? revision_.name_of(source) : std::nullopt;
      return folder && (*folder == "." || name.string().starts_with(folder->string() + "/"));
    });
  }

  bool has_changed(const Path& name, const Path& file) const {
    return revision_.had_file(name) && (!fs::is_regular_file(file) || !revision_.same(name, file, sha256_of(file)));
  }

  // One that git did not hold is the same for both versions.
  bool companions_changed(const Path& old_folder, const Path& folder) const {
    const auto [first, last] = companions_.equal_range(old_folder == "." ? Path() : old_folder);
    return std::any_of(first, last, [&](const auto& old) {
      return has_changed(old.second, folder / old.second.lexically_proximate(old.first));
    });
  }

  std::optional<std::string> old_tokenizer(const std::string& named) const {
    const auto name = named.starts_with(kHubPrefix) ? std::nullopt : revision_.name_of(named);
    if (!name) return std::nullopt;
    const bool folder = fs::is_directory(named);
    const Path old_folder = !folder ? name->parent_path() : *name == "." ? Path() : *name;
    const bool file_changed = !folder && has_changed(*name, named);
    if (!file_changed && !companions_changed(old_folder, revision_.top() / old_folder)) return std::nullopt;
    if (!folder && revision_.had_file(*name)) revision_.extract(*name);
    add_companions(old_folder);
    return revision_.copies() / *name;
  }

  std::map<std::string, std::string> old_weights(const std::vector<Target>& targets) const {
    std::map<std::string, std::string> copies;
    for (const Target& target : targets) {
      for (const auto& [key, value] : target.options) {
        const auto name = value.ends_with(".ptd") ? revision_.name_of(value) : std::nullopt;
        if (name && has_changed(*name, value)) copies[value] = revision_.extract(*name);
      }
    }
    return copies;
  }

  bool was_model(const Path& name) const {
    if (!has_model_extension(name) || name.filename().string().starts_with('.')) return adapter_formats_.cover(name);
    return lowercase(name.extension().string()) != ".xml" || revision_.had(Path(name).replace_extension(".bin"));
  }

  // A .pte does not name its weights, so that it would not miss them.
  std::optional<Path> unnamed_weights(const Path& name) const {
    const Path weights = Path(name).replace_extension(".ptd");
    return name.extension() == ".pte" && revision_.had(weights) ? std::optional(weights) : std::nullopt;
  }

  bool is_same(const Model& model, const Path& name) const {
    const bool folder = fs::is_directory(model.path);
    const auto files =
        model.record.files.value_or(std::vector<FileRecord>{{model.path.filename(), *model.record.sha256}});
    if (folder ? revision_.files_below(name).size() != files.size() : unnamed_weights(name) && files.size() == 1)
      return false;
    return std::ranges::all_of(files, [&](const FileRecord& file) {
      const Path old = !folder && &file == files.data() ? name : (name.parent_path() / file.name).lexically_normal();
      return revision_.same(old, model.path.parent_path() / file.name, file.sha256);
    });
  }

  bool is_fed_the_same(const Model& model, const Path& name) const {
    const Path folder = fs::absolute(model.path).lexically_normal().parent_path();
    if (named_files_changed_ || companions_changed(name.parent_path(), folder)) return false;
    return !name.has_parent_path() || facts_of(model).places.size() < 2 ||
           !companions_changed(name.parent_path().parent_path(), folder.parent_path());
  }

  void extract_model(const Path& name, const Model& fresh) const {
    const std::vector<Path> inside = revision_.files_below(name);
    for (const Path& file : inside) revision_.extract(file);
    if (!inside.empty()) return;
    const Path copy = revision_.extract(name);
    if (const auto weights = unnamed_weights(name)) revision_.extract(*weights);
    for (const std::string& weights : fresh.summary.external_files) {  // each one that is missed costs a reading
      if (revision_.had_file(name.parent_path() / weights)) revision_.extract(name.parent_path() / weights);
    }
    for (std::set<Path> tried; !adapter_formats_.cover(copy);) {
      try {
        summarize_model(copy);
        return;
      } catch (const MissingWeights& missing) {
        if (!tried.insert(missing.name).second) throw;
        revision_.extract(name.parent_path() / missing.name);
      }
    }
  }

  // As they were then, or as they are now if git did not hold them.
  void add_companions(const Path& folder) const {
    for (auto [at, last] = companions_.equal_range(folder); at != last; ++at) {
      if (revision_.had_file(at->second)) revision_.extract(at->second);
    }
    std::error_code absent;
    for (const Path& file : fs::directory_iterator(revision_.top() / folder, absent)) {
      if (goes_with_models(file)) fs::create_symlink(file, revision_.copies() / folder / file.filename(), absent);
      if (file.filename() == kPoolingFolder)
        fs::create_directory_symlink(file, revision_.copies() / folder / kPoolingFolder, absent);
    }
  }

  ModelPtr old_whole(const Path& name, const Model& fresh) const {
    const Parts& parts = *fresh.parts;
    const ModelPtr encoder = old_version(name, *parts.encoder);
    std::vector<ModelPtr> decoders;
    for (const ModelPtr& decoder : parts.decoders) {
      const Path own =
          (name.parent_path() / decoder->path.lexically_proximate(fresh.path.parent_path())).lexically_normal();
      decoders.push_back(decoder == parts.encoder ? encoder : old_version(own, *decoder));
    }
    Model old = joined(encoder, decoders, parts.options);
    old.name = fresh.name + suffix_;
    return std::make_shared<const Model>(std::move(old));
  }

  ModelPtr old_version(const Path& name, const Model& fresh) const {
    if (fresh.parts) return old_whole(name, fresh);
    Model old;
    try {
      extract_model(name, fresh);
      add_companions(name.parent_path());
      if (name.has_parent_path()) add_companions(name.parent_path().parent_path());
      old = read_model(revision_.copies() / name, device_, adapter_formats_);
    } catch (const Error& error) {
      if (error.ends_run()) throw;
      old.error = error;
    }
    old.name = fresh.name + suffix_;
    old.earlier = true;
    old.tokenizer = old_tokenizer_;
    old.record.source = fmt::format("{:.12}:{}", revision_.commit(), name.string());
    return std::make_shared<const Model>(std::move(old));
  }

  bool find_rename(ModelHistory& own) {
    const auto found = std::ranges::find_if(gone_, [&](const Path& name) { return is_same(*own.model, name); });
    if (found == gone_.end()) return false;
    own = {.model = own.model, .unchanged = is_fed_the_same(*own.model, *found), .old_name = *found};
    if (!own.unchanged) own.old = old_version(*found, *own.model);
    gone_.erase(found);
    return true;
  }

  // A new model is held against a deleted one that it could stand in for, or a change of name would pass any gate.
  // The nearest names go together first.
  void find_replacements(const std::vector<ModelHistory*>& added) {
    std::multimap<std::size_t, std::pair<ModelHistory*, Path>> pairs;
    for (ModelHistory* own : added) {
      const std::string name = revision_.name_of(own->model->path).value_or(own->model->path);
      for (const Path& old : gone_) pairs.emplace(edit_distance(name, old.string()), std::pair(own, old));
    }
    for (const auto& [distance, pair] : pairs) {
      const auto& [own, name] = pair;
      if (own->old || !gone_.contains(name)) continue;
      const ModelPtr old = old_version(name, *own->model);
      if (!does_the_same_job(*old, *own->model)) continue;
      *own = {.model = own->model, .old = old, .old_name = name};
      gone_.erase(name);
    }
  }

  const Revision& revision_;
  std::string suffix_;
  const Device& device_;
  const AdapterFormats& adapter_formats_;
  std::set<Path> gone_;                   // models that the work tree lacks, and that no new one has claimed
  std::multimap<Path, Path> companions_;  // that git held, by their folders
  std::optional<std::string> old_tokenizer_;
  bool named_files_changed_ = false;
};

}  // namespace

History history_of(const std::vector<ModelPtr>& models, const Named& sources, const Revision& revision,
                   const std::string& suffix, Device& device) {
  const AdapterFormats adapter_formats(sources.targets, device);
  return Historian(revision, suffix, device, adapter_formats).of(models, sources);
}

}  // namespace nndyno
