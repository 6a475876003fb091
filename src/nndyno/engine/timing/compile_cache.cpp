#include "nndyno/engine/timing/compile_cache.h"

#include "nndyno/agreement/policy.h"
#include "nndyno/engine/same_answer.h"
#include "nndyno/samples/fit.h"

namespace nndyno {
namespace {

constexpr std::int64_t kLeastTurns = 3;

class CacheTimer {
 public:
  CacheTimer(Device& device, Job& job, const std::vector<Tensor>& inputs)
      : device_(device), job_(job), inputs_(inputs), record_(job.result.cache.emplace()) {}

  std::optional<std::string> run(CacheBudget budget) {
    const Duration deadline = device_.clock() + budget.time;
    for (std::int64_t turn = 0; turn < budget.most_turns && (turn < kLeastTurns || device_.clock() < deadline);
         ++turn) {
      device_.observer().progress("timing the compile cache of " + job_.result.name);
      const bool first = turn == 0;
      const auto plain = compile(record_.without_ns, std::nullopt, first);
      if (record_.unavailable) continue;
      const DeviceFolder folder(device_);
      if (!fill(folder)) continue;
      const auto cached = compile(record_.cached_ns, folder.path(), first);
      if (first) compare(plain, cached);
    }
    return problem_;
  }

 private:
  // In a fresh process, as at an application's start: a runtime also keeps caches in memory.
  std::vector<Tensor> compile(std::vector<Duration>& times, std::optional<std::string> folder, bool infer) {
    const auto shapes = [&](const std::vector<TensorInfo>& declared) {
      return infos_of(in_order_of(declared, inputs_));
    };
    Session session(device_, job_, {.shapes = shapes, .cache_dir = std::move(folder)});
    if (!session.runtime().capabilities.cache) record_.unavailable = session.runtime().name + " has no compile cache";
    times.push_back(session.compile_time());
    std::vector<Tensor> outputs = infer ? session.infer(in_order_of(session.inputs(), inputs_)) : std::vector<Tensor>();
    session.worker().call(protocol::Unload{});  // some finish writing only now
    return outputs;
  }

  bool fill(const DeviceFolder& folder) {
    try {
      compile(record_.saving_ns, folder.path(), false);
      record_.size_bytes = static_cast<std::int64_t>(folder.bytes());
      if (record_.size_bytes == 0) record_.unavailable = "the runtime cached nothing of this model";
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported) throw;
      record_.unavailable = error.what();
    }
    if (record_.unavailable) record_.saving_ns.clear();
    return !record_.unavailable;
  }

  void compare(const std::vector<Tensor>& plain, const std::vector<Tensor>& cached) {
    Result scratch;
    const auto problem = check_agreement(plain, cached, agreement::kFromCache, scratch);
    std::vector<Duration> untimed;
    // A model that draws random numbers differs from itself too.
    if (problem && check_agreement(plain, compile(untimed, std::nullopt, true), agreement::kFromCache, scratch)) return;
    record_.same_outputs = !problem;
    if (problem) problem_ = "compiled from the cache, " + *problem;
  }

  Device& device_;
  Job& job_;
  const std::vector<Tensor>& inputs_;
  CacheRecord& record_;
  std::optional<std::string> problem_;
};

}  // namespace

std::optional<std::string> time_compile_cache(Device& device, Job& job, const std::vector<Tensor>& inputs,
                                              CacheBudget budget) {
  return CacheTimer(device, job, inputs).run(budget);
}

}  // namespace nndyno
