// From what the user named to the list of things to measure.
#pragma once

#include <memory>

#include "nndyno/device/device.h"
#include "nndyno/graph/summary.h"
#include "nndyno/result/document.h"

namespace nndyno {

struct Model {
  std::string name;
  ModelRecord record;
  Path path;
  ModelSummary summary;
  std::optional<Error> error;  // why it cannot be run
  bool from_folder = false;
  bool temporary = false;                // we wrote the file, and may write another in its place
  std::vector<Warning> folder_warnings;  // of what lay beside it and was passed over
};

using ModelPtr = std::shared_ptr<const Model>;

// One model on one target.
struct Job {
  ModelPtr model;
  Target target;
  Result result;

  bool runnable() const { return result.status == Status::ok; }
};

// Reads a file, or fetches hf:OWNER/REPO/FILE. A bad model is returned with its error, so that it stops no other.
Model read_model(const std::string& source, const Device& device);

// The same for each source. A folder stands for the models in and below it, in the order of their names.
std::vector<ModelPtr> find_models(const std::vector<std::string>& sources, const Device& device);

// What becomes of a runtime that does not read a model's format. `judge` skips it only where the pair was plainly not
// meant, and otherwise calls it bad input.
enum class Unread { judge, skip };

// Each model on each target, or with no targets on its format's default runtime. Missing runtimes are installed.
// `all` stands for every runtime, or every accelerator of one. A job that cannot run already has its status.
std::vector<Job> plan_jobs(const std::vector<ModelPtr>& models, const std::vector<Target>& targets, Device& device,
                           Unread unread = Unread::judge);

// Whether the file's extension is that of a model.
bool looks_like_model(const Path& file);

}  // namespace nndyno
