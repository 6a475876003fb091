#include "nndyno/engine/pool.h"

#include "nndyno/result/doubts.h"

namespace nndyno {

void WorkerPool::use(Job& job, const SessionOptions& options, const std::function<void(Session&)>& work) {
  const std::string key = target_text(job.target);
  const auto use_worker = [&](RuntimeWorker started) {
    Session session(std::move(started), device_, job, options);
    work(session);
    session.worker().call(protocol::Unload{});
    session.worker().suspend();
    idle_.emplace(key, std::move(session).release());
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
