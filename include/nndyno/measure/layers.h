// The commands that look inside a model. What goes wrong with a model is in its result; only bad options are thrown.
#pragma once

#include "nndyno/device/options.h"
#include "nndyno/device/target.h"
#include "nndyno/measure/setup/input_options.h"
#include "nndyno/result/document.h"

namespace nndyno {

struct WatchOptions {
  std::vector<std::string> models;    // or suites, which bring their inputs
  std::optional<std::string> filter;  // a regular expression to find in the models' names
  std::vector<Target> targets;        // none: each model's default runtime
  DeviceOptions device;
  InputOptions inputs;
  std::int64_t input_index = 0;  // generated inputs are numbered too
  std::int64_t input_count = 1;
  std::optional<std::string> layers;  // a regular expression to find in tensors' names
};

struct DumpOptions : WatchOptions {
  std::string folder;
};

// Writes each model's intermediate tensors on each target under FOLDER/MODEL/TARGET.
Document dump(const DumpOptions& options);

// `models` holds one model for two targets, two models, or two dumps. The first side is the reference.
struct DiffOptions : WatchOptions {
  std::optional<double> atol;  // with neither, each layer's tolerance suits its type and precision
  std::optional<double> rtol;
  std::optional<std::string> extract;
  // For a float model and its quantised copy.
  bool rank_by_effect = false;      // measure the outputs' error with each quantised layer in float
  std::optional<double> max_error;  // and find few layers whose return to float brings it within this share
  // Draws at most this many of the samples by the seed, in place of `input_index` and `input_count`.
  std::optional<std::int64_t> most_samples;
  std::vector<std::string> bounds;  // as --limit takes them: "relative_error<=1%"
};

// Gives two results. The second has the comparison.
Document diff(const DiffOptions& options);

struct ProfileOptions {
  std::vector<std::string> models;
  std::vector<Target> targets;
  DeviceOptions device;
  InputOptions inputs;
  std::optional<std::int64_t> iterations;  // absent: as many as take a second, within limits
};

Document profile(const ProfileOptions& options);

}  // namespace nndyno
