#include "nndyno/engine/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/store/catalogue.h"

namespace nndyno {
namespace {

bool reads_format(const KnownRuntime& runtime, const std::string& format) {
  return std::ranges::count(runtime.formats, format) > 0;
}

// Those that run on the platform unasked. If none reads the format, the first that does elsewhere, whose job then says
// what it lacks here.
std::vector<std::string> readers_of(const std::string& format, const Platform& platform) {
  std::vector<std::string> readers;
  for (const KnownRuntime& runtime : default_runtimes(platform)) {
    if (reads_format(runtime, format)) readers.push_back(runtime.name);
  }
  for (const KnownRuntime& runtime : known_runtimes()) {
    if (readers.empty() && reads_format(runtime, format)) readers.push_back(runtime.name);
  }
  return readers;
}

// Which models a target reads. The user's own adapter has to be asked.
class TargetFormats {
 public:
  explicit TargetFormats(Device& device) : device_(device) {}

  bool may_read(const Target& target, const Model& model) {
    if (model.error) return true;
    if (!target.adapter) return reads_format(known_runtime(target.runtime), model.format());
    if (unanswered_.contains(target_text(target))) return true;
    try {
      return std::ranges::count(device_.describe(target).formats, model.format()) > 0;
    } catch (const Error&) {
      unanswered_.insert(target_text(target));
      return true;  // its jobs meet the same error, and report it
    }
  }

 private:
  Device& device_;
  std::set<std::string> unanswered_;  // to ask again could cost another timeout
};

Job job_for(const ModelPtr& model, const Target& target, TargetFormats& formats, Device& device) {
  Job job{model,
          target,
          {.name = model->name, .target = target_text(target), .device = device.name(), .model = model->record}};
  try {
    if (model->error) throw Error(*model->error);
    if (!formats.may_read(target, *model)) {
      const std::vector<std::string> readers = readers_of(model->format(), device.platform());
      throw bad_input(fmt::format("{} does not read {} files{}", target.runtime, model->format(),
                                  readers.empty() ? "" : "; use --on " + join(readers, " or --on ")));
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
        const auto reads = [&](const ModelPtr& model) {
          return !model->error && std::ranges::count(readers_of(model->format(), device.platform()), runtime.name) > 0;
        };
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

std::vector<Job> plan_jobs(const std::vector<ModelPtr>& models, const std::vector<Target>& asked, Device& device,
                           Unread unread) {
  TargetFormats formats(device);
  const std::vector<Target> targets = spelt_out(asked, models, device);
  std::vector<Job> jobs;
  for (const ModelPtr& model : models) {
    if (targets.empty()) {
      jobs.push_back(job_for(model,
                             model->error ? Target{} : Target{readers_of(model->format(), device.platform()).front()},
                             formats, device));
    }
    const bool has_target =
        std::ranges::any_of(targets, [&](const Target& target) { return formats.may_read(target, *model); });
    for (const Target& target : targets) {
      Result& result = jobs.emplace_back(job_for(model, target, formats, device)).result;
      // With several formats and several runtimes, not every pair is meant.
      const auto is_read = [&](const ModelPtr& any) { return formats.may_read(target, *any); };
      if (is_read(model)) continue;
      if (unread == Unread::skip || ((has_target || model->from_folder) && std::ranges::any_of(models, is_read))) {
        result.status = Status::skipped;
        result.fault.reset();
      }
    }
  }
  return jobs;
}

}  // namespace nndyno
