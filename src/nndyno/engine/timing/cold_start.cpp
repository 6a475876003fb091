#include "nndyno/engine/timing/cold_start.h"

#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/session.h"
#include "nndyno/result/doubts.h"
#include "nndyno/stats/distribution.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostColdStarts = 5;
constexpr double kMostStillCached = 0.01;

double evict_model(const Job& job, Device& device) {
  const protocol::Load load = load_request(job, device);
  protocol::Evict evict;
  const auto add = [&](const Model& model, const Path& staged) {
    if (!std::filesystem::is_directory(model.path)) evict.paths.push_back(staged);
    for (const std::string& name : model.summary.external_files) evict.paths.push_back(staged.parent_path() / name);
  };
  add(*job.model, load.model.path);
  for (std::size_t i = 0; load.decoder && i < load.decoder->files.size(); ++i)
    add(*job.model->parts->decoders[i], load.decoder->files[i].path);
  return device.start_bare().call(evict);
}

Warning not_cold(double share) {
  return {
      Doubt::not_cold,
      fmt::format("there is no cold start, since the system still shows {:.0f}% of the model in its page cache; the "
                  "files must lie on a disk, be yours to write, and be in no other program's use",
                  100 * share),
      {{"cached_share", share}}};
}

void note_cold_starts(Result& result, const std::vector<Duration>& times) {
  present(result.metrics)["cold_start_ns"] = median_ns(times);
  for (std::size_t i = 0; i < times.size(); ++i)
    present(result.processes->at(i).metrics)["cold_start_ns"] = static_cast<double>(times[i].count());
}

}  // namespace

void time_cold_starts(std::span<Job> jobs, Device& device, const FirstAnswer& first_answer) {
  std::map<Job*, std::vector<Duration>> times;
  for (Job& job : jobs) {
    if (job.runnable() && job.result.latency) times[&job];
  }
  for (std::size_t start = 0; start < kMostColdStarts; ++start) {
    for (Job& job : jobs) {
      if (!times.contains(&job) || start >= job.result.processes->size()) continue;
      try {
        device.observer().progress(fmt::format("cold start {} of {}", start + 1, job.result.name));
        const double cached = evict_model(job, device);
        if (cached <= kMostStillCached) {
          times[&job].push_back(first_answer(job));
          continue;
        }
        job.result.warnings.push_back(not_cold(cached));
      } catch (const Error& error) {
        job.result.fail(error);
      }
      times.erase(&job);
    }
  }
  for (const auto& [job, own] : times) note_cold_starts(job->result, own);
}

}  // namespace nndyno
