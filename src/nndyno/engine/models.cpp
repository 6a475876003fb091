#include "nndyno/engine/models.h"

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/formats/format.h"
#include "nndyno/result/fields_json.h"
#include "nndyno/store/hub.h"
#include "nndyno/store/sha256.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

struct HubEntry {
  std::string rfilename;
  NNDYNO_FIELDS(rfilename)
};

struct HubListing {
  std::vector<HubEntry> siblings;
  NNDYNO_FIELDS(siblings)
};

// Fetches a model from the hub, and then each file of weights that it turns out to need.
void read_from_hub(Model& model, ModelSummary (*summarize)(const Path&)) {
  const auto& fetch = model.fetch;
  const auto beside = [&](const Path& name) {
    return (Path(model.record.source).parent_path() / name).lexically_normal();
  };
  model.path = fetch(model.record.source);
  for (std::set<Path> fetched;;) {
    try {
      model.summary = summarize(model.path);
      for (const std::string& name : model.summary.external_files) {
        if (!fetched.contains(name)) fetch(beside(name));  // a cached copy may never have been checked
      }
      return;
    } catch (const MissingWeights& missing) {
      if (!fetched.insert(missing.name).second) throw;
      fetch(beside(missing.name));
    }
  }
}

ModelRecord record_of_files(const Model& model) {
  ModelRecord record{model.record.source, std::string(name_of(model.summary.format)), "", 0};
  if (model.summary.format == ModelFormat::opaque) record.format = opaque_format_name(model.path);
  std::vector<std::string> names = model.summary.external_files;
  const bool folder = fs::is_directory(model.path);
  if (!folder) names.insert(names.begin(), model.path.filename());
  std::vector<FileRecord> files;
  for (const std::string& name : names) {
    const Path file = model.path.parent_path() / name;
    files.push_back({name, sha256_of(file), static_cast<std::int64_t>(fs::file_size(file))});
    *record.sha256 += files.back().sha256;
    if (folder) *record.sha256 += sha256_of_text(Path(name).lexically_relative(model.path.filename()).string());
    *record.size_bytes += files.back().size_bytes;
  }
  if (files.size() == 1 && !folder) return record;
  record.sha256 = sha256_of_text(*record.sha256);
  record.files = std::move(files);
  return record;
}

Error no_model_in(const std::string& folder) {
  std::vector<std::string> extensions;
  for (const Format& format : all_formats()) {
    if (!format.extension.empty()) extensions.push_back(format.extension);
  }
  return bad_input(folder + " holds no " + join({extensions.begin(), extensions.end() - 1}) + " or " +
                   extensions.back() + " model");
}

}  // namespace

Model read_model(const std::string& source, const Device& device, const AdapterFormats& adapter_formats) {
  const Path path = Path(source).has_filename() ? Path(source) : Path(source).parent_path();
  Model model{.name = path.stem(), .record = {source}, .path = path};
  model.fetch = [offline = device.offline(), observer = device.observer(), timeout = device.options().timeout](
                    const std::string& name) { return fetch_from_hub(name, offline, observer, timeout); };
  try {
    device.observer().throw_if_interrupted();
    const auto summarize = adapter_formats.cover(path) ? format_of(ModelFormat::opaque).summarize : summarize_model;
    if (source.starts_with(kHubPrefix)) {
      read_from_hub(model, summarize);
    } else {
      model.summary = summarize(path);
    }
    model.record = record_of_files(model);
  } catch (const Error& error) {
    model.error = error;
  }
  return model;
}

std::vector<std::string> models_on_the_hub(const std::string& repository, const Device& device) {
  HubListing listing;
  from_json_at(repository,
               read_json(fetch_hub_listing(repository, device.offline(), device.observer(), device.options().timeout)),
               listing);
  std::vector<std::string> models;
  for (const auto& [file] : listing.siblings) {
    if (has_model_extension(file) && !file.ends_with("tokenizer.xml"))
      models.push_back((Path(repository) / "").string() + file);
  }
  return models;
}

std::vector<ModelPtr> find_models(const std::vector<std::string>& sources, const Device& device,
                                  const AdapterFormats& adapter_formats) {
  if (sources.empty()) throw bad_input("no model was named");
  std::vector<Model> models;
  std::vector<NameChoices> choices;
  for (const std::string& source : sources) {
    std::error_code not_a_folder;
    if (!fs::is_directory(source, not_a_folder) || adapter_formats.cover(source)) {
      models.push_back(read_model(source, device, adapter_formats));
      choices.push_back(name_choices(source));
      continue;
    }
    const ModelFolder folder = read_model_folder(source, adapter_formats);
    if (folder.models.empty()) {
      models.push_back({.record = {source}, .error = no_model_in(source), .folder_warnings = folder.warnings});
      choices.push_back({source});
    }
    for (const Path& file : folder.models) {
      Model& model = models.emplace_back(read_model(file, device, adapter_formats));
      model.from_folder = true;
      model.folder_warnings = folder.warnings;
      choices.push_back(name_choices(file, source));
    }
  }
  std::vector<ModelPtr> shared;
  for (std::string& name : choose_names(choices)) {
    Model& model = models[shared.size()];
    model.name = std::move(name);
    // The others may run for an hour before the result tells of a mistyped name.
    if (model.error && !model.from_folder && models.size() > 1 && !device.observer().interrupted())
      device.observer().notice(model.record.source + " cannot be read, so only the others will run");
    shared.push_back(std::make_shared<const Model>(std::move(model)));
  }
  return shared;
}

}  // namespace nndyno
