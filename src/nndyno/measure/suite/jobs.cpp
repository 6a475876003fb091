#include "nndyno/measure/suite/jobs.h"

#include <fmt/format.h>

namespace nndyno::suites {

TestRecord record_of(const Test& test, std::string target) {
  TestRecord record{.index = test.index, .file = test.file, .target = std::move(target)};
  if (test.baseline_seconds) record.baseline_ns = *test.baseline_seconds * 1e9;
  return record;
}

std::vector<Job> plan_test(const Test& test, const std::vector<Target>& targets, Device& device) {
  Model model = read_model(test.model, device, {targets.empty() ? test.targets : targets, device});
  model.name = test.name;
  model.folder_warnings = test.folder_warnings;
  std::vector<Job> jobs = plan_jobs({std::make_shared<const Model>(std::move(model))},
                                    targets.empty() ? test.targets : targets, device, Unread::skip);
  const auto sdk = device.android_sdk();
  for (Job& job : jobs) {
    job.result.test = record_of(test, job.result.target);
    if (!sdk || sdk >= test.min_android_sdk) continue;
    job.result.end_as(Status::skipped,
                      fmt::format("its minSdkVersion is {}, and the device has {}", *test.min_android_sdk, *sdk));
    job.result.fault.reset();
  }
  jobs.front().result.warnings = test.warnings;
  return jobs;
}

}  // namespace nndyno::suites
