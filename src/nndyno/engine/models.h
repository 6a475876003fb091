// From what the user named to models that are read.
#pragma once

#include <memory>

#include "nndyno/core/records.h"
#include "nndyno/device/device.h"
#include "nndyno/engine/model_folder.h"

namespace nndyno {

struct Parts;

struct Model {
  std::string name;
  ModelRecord record;
  Path path;
  ModelSummary summary;
  std::optional<Error> error;  // why it cannot be run
  bool from_folder = false;
  bool temporary = false;                         // we wrote the file, and may write another in its place
  std::vector<Warning> folder_warnings;           // of what lay beside it and was passed over
  std::function<Path(const std::string&)> fetch;  // a file that goes with it, from the hub
  bool earlier = false;                           // a version from git, whose files no other model may take
  std::optional<std::string> tokenizer;           // of an old version: the one that the options name, as it was then
  std::shared_ptr<const Parts> parts;             // of an encoder with its decoder; `path` is then the encoder's

  // As adapters name it.
  std::string format() const { return record.format.value_or(std::string(name_of(summary.format))); }
};

using ModelPtr = std::shared_ptr<const Model>;

// Reads a file, or fetches hf:OWNER/REPO/FILE. A bad model is returned with its error, so that it stops no other.
Model read_model(const std::string& source, const Device& device, const AdapterFormats& adapter_formats = {});

// The sources of those in hf:OWNER/REPO.
std::vector<std::string> models_on_the_hub(const std::string& repository, const Device& device);

// The same for each source. A folder stands for the models in and below it, in the order of their names.
std::vector<ModelPtr> find_models(const std::vector<std::string>& sources, const Device& device,
                                  const AdapterFormats& adapter_formats = {});

}  // namespace nndyno
