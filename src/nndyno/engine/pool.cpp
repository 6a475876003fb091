#include "nndyno/engine/pool.h"

#include "nndyno/engine/processor.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

// A GPU's driver may stay broken after an error.
bool leaves_worker_sound(const Error& error, const Job& job) {
  const ErrorKind kind = error.kind();
  return (kind == ErrorKind::bad_input || kind == ErrorKind::unsupported || kind == ErrorKind::failed) &&
         !job.target.adapter && processor_of(job.target.accelerator.value_or("")) == Processor::cpu;
}

}  // namespace

void WorkerPool::suspend() {
  for (auto& [target, idle] : idle_) idle.worker.suspend();
}

void WorkerPool::use(Job& job, SessionOptions options, const std::function<void(Session&)>& work) {
  options.meter_memory = false;  // other models have left theirs in the worker
  const std::string key = target_text(job.target);
  for (auto& [target, idle] : idle_) {
    if (target != key) idle.worker.suspend();
  }
  const auto keep = [&](Session& session) {
    session.worker().call(protocol::Unload{});
    idle_.emplace(key, std::move(session).release());
  };
  const auto use_worker = [&](RuntimeWorker started) {
    Session session(std::move(started), job);
    try {
      session.load(device_, options);
      work(session);
    } catch (const Error& error) {
      try {
        if (leaves_worker_sound(error, job)) keep(session);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the model's
      }
      throw;
    }
    keep(session);
  };
  std::optional<std::string> crash;
  if (auto used = idle_.extract(key)) {
    try {
      return use_worker(std::move(used.mapped()));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::crashed) throw;
      crash = error.what();
    }
  }
  use_worker(device_.start(job.target));
  if (crash)
    job.result.warnings.push_back(
        {Doubt::crashed_after_others, "it ran in a fresh worker, but one that had run other models " + *crash});
}

}  // namespace nndyno
