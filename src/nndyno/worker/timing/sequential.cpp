#include "nndyno/worker/timing/sequential.h"

#include <algorithm>
#include <numeric>
#include <thread>

#include "nndyno/os/core_wait.h"
#include "nndyno/os/machine.h"
#include "nndyno/worker/crash_report.h"
#include "nndyno/worker/progress.h"
#include "nndyno/worker/timing/loop.h"

namespace nndyno::worker {
namespace {

std::size_t hash_of(const std::vector<Tensor>& tensors) {
  std::size_t hash = 0;
  for (const Tensor& tensor : tensors) {
    const std::string_view bytes(reinterpret_cast<const char*>(tensor.data.data()), tensor.data.size());
    hash = hash * 31 + std::hash<std::string_view>{}(bytes);
    for (const std::int64_t size : tensor.info.shape) hash = hash * 31 + size;
  }
  return hash;
}

}  // namespace

void SequentialTimer::check(protocol::RoundTimes& times) {
  ++times.checked;
  const std::vector<Tensor>& outputs = steps_.model().read_outputs();
  const std::size_t hash = hash_of(outputs);
  const std::size_t step = *steps_.current();
  if (std::exchange(sent_hashes_[step], hash) != hash)
    times.changed.push_back({static_cast<std::int64_t>(step), outputs});
}

protocol::RoundTimes SequentialTimer::time(const protocol::TimeSequential& request) {
  const protocol::Round& round = request.round;
  LoadedModel& model = steps_.model();
  protocol::RoundTimes times;
  Duration chores{};  // what this thread does between runs is not the model's CPU time
  const auto before = [&] {
    count_run();
    if (round.rewrite_inputs || steps_.needs_feeding()) chores += time_of([&] { steps_.feed(); });
  };
  const auto lead_in_end = Clock::now() + round.lead_in_time;
  for (std::int64_t i = 0; i < round.lead_in || Clock::now() < lead_in_end; ++i) {
    if (round.first_step) steps_.seek(*round.first_step - 1);  // so that no timed run repeats the one before it
    before();
    model.run();
    report_progress();
  }
  if (round.first_step) steps_.seek(times.first_step = *round.first_step);

  const auto pause = [&] {
    const Duration start = thread_cpu_time();
    std::this_thread::sleep_for(request.pause);
    chores += thread_cpu_time() - start;
  };
  // Whole passes are checked, so that no step escapes by falling in with the stride.
  const auto after = [&] {
    if (model.part_times() != nullptr) times.parts.push_back(*model.part_times());
    if (request.counted_output) {
      model.look_at_output(*request.counted_output, [&](const NndynoTensor& output) {
        const auto dims = adapter::dims_of(output);
        times.counted.push_back(std::reduce(dims.begin(), dims.end(), std::int64_t{1}, std::multiplies()));
      });
    }
    if (!request.check_every) return;
    if (unchecked_passes_ == 0) chores += time_of([&] { check(times); });
    if (*steps_.current() + 1 == steps_.size()) unchecked_passes_ = (unchecked_passes_ + 1) % *request.check_every;
  };
  const std::span samples(samples_.data(), std::clamp<std::int64_t>(round.most_runs, 1, protocol::Round::kMostRuns));
  chores = {};
  const Duration cpu_before = process_cpu_time();
  const auto time = [&](auto prepare, auto run) {
    const auto first = [&] {
      if (request.pause > Duration::zero()) pause();
      prepare();
    };
    return time_runs<Clock>(samples, round.duration, first, run, after);
  };
  std::size_t step = 0;
  const auto advance = [&] {
    count_run();
    chores += time_of([&] { step = steps_.advance(); });
  };
  const auto write_and_run = [&] {
    steps_.write(step);
    model.run();
  };
  const HeldTime held;
  const std::size_t count = request.with_writes ? time(advance, write_and_run) : time(before, [&] { model.run(); });
  times.held_time = held.if_kept_waiting();
  times.cpu_time = std::max(process_cpu_time() - cpu_before - chores, Duration::zero());
  times.samples.assign(samples.begin(), samples.begin() + static_cast<std::ptrdiff_t>(count));
  return times;
}

}  // namespace nndyno::worker
