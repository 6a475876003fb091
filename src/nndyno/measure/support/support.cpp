#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/guard.h"
#include "nndyno/engine/pool.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/suite/data.h"
#include "nndyno/measure/suite/jobs.h"
#include "nndyno/store/catalogue.h"

namespace nndyno {
namespace {

// Absent where the fault is the user's, and says nothing of the accelerator.
std::optional<Support> support_of(const Result& result) {
  switch (result.status) {
    case Status::ok:
      if (result.in_force->delegation == Delegation::none) return Support::unsupported;
      if (result.in_force->delegation == Delegation::unknown) return Support::unknown;
      return result.in_force->delegation == Delegation::partial ? Support::partial : Support::full;
    case Status::unsupported:
      return Support::unsupported;
    case Status::crashed:
    case Status::hung:
      return Support::crashed;
    case Status::failed:
      return result.fault->kind == ErrorKind::failed ? std::optional(Support::driver_failed) : std::nullopt;
    default:
      return std::nullopt;
  }
}

void ask(WorkerPool& pool, const suites::Test& test, Job& job) {
  // What an accelerator takes can depend on the shapes being fixed.
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    const bool given = test.input_shape || !test.inputs.shapes.empty() || !test.inputs.dims.empty();
    return given ? infos_of(suites::TestData(test, *job.model, declared).sequence(0).front().step.inputs)
                 : std::vector<TensorInfo>();
  };
  Result& result = job.result;
  if (job.runnable()) guarded(job, [&] { pool.use(job, {.shapes = shapes}, &Session::explain); });
  result.support = support_of(result);
  if (result.support == Support::unsupported && result.status == Status::ok) {
    result.end_as(Status::unsupported,
                  "the default accelerator takes no part of the model, which runs on " + result.in_force->accelerator);
  }
}

Document support_on_one(const SupportOptions& options) {
  const std::vector<suites::Test> tests =
      suites::find_tests(options, {options.targets, options.device}, options.inputs);
  Device device(options.device);
  WorkerPool pool(device);
  Document document = begin_document("support", device, options.device);
  std::vector<Job> jobs;
  for (const suites::Test& test : tests) {
    device.observer().progress(fmt::format("model {} of {}: {}", test.index + 1, tests.size(), test.name),
                               static_cast<double>(test.index) / static_cast<double>(tests.size()));
    for (Job& job : suites::plan_test(test, options.targets, device))
      ask(pool, test, jobs.emplace_back(std::move(job)));
  }
  finish_document(document, jobs, device);
  return document;
}

Document accelerators_on_one(const AcceleratorsOptions& options) {
  Device device(options.device);
  Document document = begin_document("accelerators", device, options.device);
  std::vector<Job> jobs = mapped(options.targets, [](const Target& target) { return Job{.target = target}; });
  for (const KnownRuntime& runtime : known_runtimes()) {
    if (options.targets.empty() && (device.platform().android() || !runtime.superseded))
      jobs.push_back({.target = {runtime.name}});
  }
  for (Job& job : jobs) {
    job.result = {.name = job.target.runtime, .target = target_text(job.target), .device = device.name()};
    if (options.targets.empty())
      job.result.reason = why_not_installable(known_runtime(job.target.runtime), device.platform());
    if (job.result.reason) {
      job.result.status = Status::skipped;
      continue;
    }
    try {
      job.result.offers = device.describe(job.target);
    } catch (const Error& error) {
      job.result.fail(error);
    }
  }
  finish_document(document, jobs, device);
  return document;
}

}  // namespace

Document support(const SupportOptions& options) { return on_each_device(options, support_on_one); }
Document accelerators(const AcceleratorsOptions& options) { return on_each_device(options, accelerators_on_one); }

}  // namespace nndyno
