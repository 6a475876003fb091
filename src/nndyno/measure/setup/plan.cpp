#include "nndyno/measure/setup/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/measure/setup/model_folder.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/hub.h"
#include "nndyno/store/sha256.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

// Fetches a model from the hub, and then each file of weights that it turns out to need.
void read_from_hub(Model& model, const Device& device) {
  const auto fetch = [&](const Path& name) {
    return fetch_from_hub(name, device.offline(), device.observer(), device.options().timeout);
  };
  const auto beside = [&](const Path& name) {
    return (Path(model.record.source).parent_path() / name).lexically_normal();
  };
  model.path = fetch(model.record.source);
  for (std::set<Path> fetched;;) {
    try {
      model.summary = summarize_model(model.path);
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
  std::vector<std::string> names = model.summary.external_files;
  names.insert(names.begin(), model.path.filename());
  std::vector<FileRecord> files;
  for (const std::string& name : names) {
    const Path file = model.path.parent_path() / name;
    files.push_back({name, sha256_of(file), static_cast<std::int64_t>(fs::file_size(file))});
    *record.sha256 += files.back().sha256;
    *record.size_bytes += files.back().size_bytes;
  }
  if (files.size() == 1) return record;
  record.sha256 = sha256_of_text(*record.sha256);
  record.files = std::move(files);
  return record;
}

std::vector<std::string> readers_of(ModelFormat format) {
  std::vector<std::string> readers;
  for (const KnownRuntime& runtime : known_runtimes()) {
    if (std::ranges::count(runtime.formats, name_of(format)) > 0) readers.push_back(runtime.name);
  }
  return readers;
}

// The user's own adapter is asked later, when it is loaded.
bool may_read(const Target& target, const Model& model) {
  return model.error || target.adapter ||
         std::ranges::count(known_runtime(target.runtime).formats, name_of(model.summary.format)) > 0;
}

Job job_for(const ModelPtr& model, const Target& target, Device& device) {
  Job job{model,
          target,
          {.name = model->name, .target = target_text(target), .device = device.name(), .model = model->record}};
  try {
    if (model->error) throw Error(*model->error);
    if (!may_read(target, *model)) {
      throw bad_input(fmt::format("{} does not read {} files; use --on {}", target.runtime,
                                  name_of(model->summary.format),
                                  join(readers_of(model->summary.format), " or --on ")));
    }
    device.provide(target);
  } catch (const Error& error) {
    job.result.fail(error);
  }
  return job;
}

void add_accelerators(std::vector<Target>& targets, Target target, Device& device) {
  try {
    for (const Choice& accelerator : device.describe(target).accelerators) {
      target.accelerator = accelerator.name;
      targets.push_back(target);
    }
  } catch (const Error&) {
    targets.push_back(target);  // its jobs meet the same error, and report it
  }
}

std::vector<Target> spelt_out(const std::vector<Target>& targets, const std::vector<ModelPtr>& models, Device& device) {
  std::vector<Target> spelt;
  for (Target target : targets) {
    if (target.runtime == kAll) {
      for (const KnownRuntime& runtime : known_runtimes()) {
        target.runtime = runtime.name;
        const auto reads = [&](const ModelPtr& model) { return !model->error && may_read(target, *model); };
        if (std::ranges::any_of(models, reads)) add_accelerators(spelt, target, device);
      }
    } else if (target.accelerator == kAll) {
      add_accelerators(spelt, target, device);
    } else {
      spelt.push_back(target);
    }
  }
  return spelt;
}

}  // namespace

bool looks_like_model(const Path& file) {
  const std::string extension = lowercase(file.extension().string());
  return extension == ".tflite" || extension == ".onnx" || extension == ".ort" || extension == ".pte" ||
         extension == ".xml";
}

Model read_model(const std::string& source, const Device& device) {
  Model model{.name = Path(source).stem(), .record = {source}, .path = source};
  try {
    device.observer().throw_if_interrupted();
    if (source.starts_with(kHubPrefix)) {
      read_from_hub(model, device);
    } else {
      model.summary = summarize_model(source);
    }
    model.record = record_of_files(model);
  } catch (const Error& error) {
    model.error = error;
  }
  return model;
}

std::vector<ModelPtr> find_models(const std::vector<std::string>& sources, const Device& device) {
  if (sources.empty()) throw bad_input("no model was named");
  std::vector<Model> models;
  std::vector<NameChoices> choices;
  for (const std::string& source : sources) {
    std::error_code not_a_folder;
    if (!fs::is_directory(source, not_a_folder)) {
      models.push_back(read_model(source, device));
      choices.push_back(name_choices(source));
      continue;
    }
    const ModelFolder folder = read_model_folder(source);
    if (folder.models.empty()) {
      models.push_back({.record = {source},
                        .error = bad_input(source + " holds no .tflite, .onnx, .ort, .pte or .xml model"),
                        .folder_warnings = folder.warnings});
      choices.push_back({source});
    }
    for (const Path& file : folder.models) {
      Model& model = models.emplace_back(read_model(file, device));
      model.from_folder = true;
      model.folder_warnings = folder.warnings;
      choices.push_back(name_choices(file, source));
    }
  }
  std::vector<ModelPtr> shared;
  for (std::string& name : choose_names(choices)) {
    Model& model = models[shared.size()];
    model.name = std::move(name);
    shared.push_back(std::make_shared<const Model>(std::move(model)));
  }
  return shared;
}

std::vector<Job> plan_jobs(const std::vector<ModelPtr>& models, const std::vector<Target>& asked, Device& device,
                           Unread unread) {
  const std::vector<Target> targets = spelt_out(asked, models, device);
  std::vector<Job> jobs;
  for (const ModelPtr& model : models) {
    if (targets.empty()) {
      jobs.push_back(
          job_for(model, model->error ? Target{} : Target{readers_of(model->summary.format).front()}, device));
    }
    const bool has_target =
        std::ranges::any_of(targets, [&](const Target& target) { return may_read(target, *model); });
    for (const Target& target : targets) {
      Result& result = jobs.emplace_back(job_for(model, target, device)).result;
      // With several formats and several runtimes, not every pair is meant.
      const bool has_model = std::ranges::any_of(models, [&](const ModelPtr& any) { return may_read(target, *any); });
      if (!may_read(target, *model) && (unread == Unread::skip || (has_model && (has_target || model->from_folder)))) {
        result.status = Status::skipped;
        result.fault.reset();
      }
    }
  }
  return jobs;
}

}  // namespace nndyno
