// From models and targets to the list of things to measure.
#pragma once

#include "nndyno/engine/models.h"

namespace nndyno {

// One model on one target.
struct Job {
  ModelPtr model;
  Target target;
  Result result;
  bool each_signature = false;  // it is one of several that between them run all the model's signatures

  bool runnable() const { return result.status == Status::ok; }
};

// What becomes of a runtime that does not read a model's format. `skip_if_unmeant` skips it only where the pair was
// plainly not meant, and otherwise calls it bad input.
enum class Unread { skip_if_unmeant, skip };

// Each model on each target, or with no targets on its format's default runtime. Missing runtimes are installed.
// `all` stands for every runtime, or every accelerator of one. A job that cannot run already has its status.
std::vector<Job> plan_jobs(const std::vector<ModelPtr>& models, const std::vector<Target>& targets, Device& device,
                           Unread unread = Unread::skip_if_unmeant);

}  // namespace nndyno
