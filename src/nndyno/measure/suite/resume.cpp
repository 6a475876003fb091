#include "nndyno/measure/suite/resume.h"

#include "nndyno/store/folder.h"
#include "nndyno/store/sha256.h"

namespace nndyno::suites {
namespace {

// A failure may be the network's or the disk's, a hang that of --timeout, and a SIGKILL that of other programs' memory.
bool is_verdict(const Result& result) {
  if (result.status == Status::crashed) return result.fault && result.fault->signal != "SIGKILL";
  return result.status == Status::ok || result.status == Status::wrong_output || result.status == Status::unsupported;
}

bool holds_for(const Result& earlier, const Job& job, Device& device) try {
  const Result& planned = job.result;
  if (earlier.model.sha256 != planned.model.sha256 || earlier.test->data_sha256 != planned.test->data_sha256 ||
      earlier.test->target != planned.test->target) {
    return false;
  }
  if (planned.status == Status::skipped) return earlier.status == Status::skipped;
  return job.runnable() && is_verdict(earlier) && earlier.runtime &&
         earlier.runtime->version == device.describe(job.target).version &&
         earlier.runtime->files_sha256 == device.files_sha256(job.target);
} catch (const Error&) {
  return false;  // the job meets the same error, and reports it
}

}  // namespace

std::string data_sha256(const Test& test) {
  std::vector<Path> files;
  const auto add = [&](const std::vector<InputFile>& more) {
    for (const InputFile& file : more) files.emplace_back(file.path);
  };
  add(test.inputs.files);
  for (const SequenceFiles& sequence : test.sequences) {
    add(sequence.inputs);
    add(sequence.outputs);
  }
  for (const InputFile& file : test.inputs.files) {
    if (std::error_code absent; std::filesystem::is_directory(file.path, absent))
      std::ranges::move(walk_folder(file.path).files, std::back_inserter(files));
  }
  std::string names;  // the images' names decide their order
  if (const auto& dataset = test.dataset) {
    files.insert(files.end(), {dataset->truth_file, dataset->labels_file});
    for (const Path& image : walk_folder(dataset->folder).files) names += files.emplace_back(image).filename();
  }
  if (test.evaluator && test.evaluator->mean_and_deviation) files.push_back(*test.evaluator->mean_and_deviation);
  return sha256_of_text(test.entry + names + (test.unrecorded ? "unrecorded" : "") + sha256_of_all(files));
}

bool still_hold(std::span<const Result> earlier, const std::vector<Job>& jobs, Device& device) {
  return std::ranges::equal(earlier, jobs,
                            [&](const Result& result, const Job& job) { return holds_for(result, job, device); });
}

}  // namespace nndyno::suites
