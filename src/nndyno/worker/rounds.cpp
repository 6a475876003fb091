#include "nndyno/worker/rounds.h"

#include <sched.h>

#include <thread>

#include "nndyno/worker/denormals.h"
#include "nndyno/worker/last_words.h"
#include "nndyno/worker/progress.h"
#include "nndyno/worker/system.h"
#include "nndyno/worker/timing.h"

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

// A plain store: an atomic increment would hold up the clock read that follows it.
void count_run() { runs_begun.store(runs_begun.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

}  // namespace

void check_inputs(const protocol::Step& step) {
  for (const Tensor& input : step.inputs) check_data(input.info, input.data);
}

Rounds::Rounds(LoadedModel& model, std::vector<protocol::Step> steps)
    : model_(model), steps_(std::move(steps)), sent_hashes_(steps_.size()), samples_(protocol::Round::kMostRuns) {
  if (steps_.empty()) throw bad_input("there are no inputs to run");
  for (const protocol::Step& step : steps_) {
    check_inputs(step);
    views_.emplace_back(step.inputs);
  }
  met_denormals();  // those of loading and compiling do not count
}

bool Rounds::needs_feeding() const { return !step_ || steps_.size() > 1 || steps_.front().reset; }

void Rounds::feed() {
  const std::size_t next = step_ ? (*step_ + 1) % steps_.size() : 0;
  if (steps_[next].reset && runs_begun > 1) {  // the first run finds the state fresh
    model_.reset();
    report_progress();
  }
  model_.write_inputs(views_[next]);
  step_ = next;
}

void Rounds::check(protocol::RoundTimes& times) {
  ++times.checked;
  const std::vector<Tensor>& outputs = model_.read_outputs();
  const std::size_t hash = hash_of(outputs);
  if (std::exchange(sent_hashes_[*step_], hash) != hash)
    times.changed.push_back({static_cast<std::int64_t>(*step_), outputs});
}

protocol::RoundTimes Rounds::round(const protocol::Round& request) {
  if (request.cpu) pin_thread({&*request.cpu, 1});
  protocol::RoundTimes times;
  const auto round_start = Clock::now();
  const Duration others_before = machine_busy_time() - process_cpu_time();
  if (request.cycle) {
    time_passes(request, round_start, times);
  } else {
    time_steps(request, round_start, times);
  }
  times.foreign_time = machine_busy_time() - process_cpu_time() - others_before;
  times.wall_time = Clock::now() - round_start;
  times.cpu = ::sched_getcpu();
  return times;
}

void Rounds::time_steps(const protocol::Round& request, Clock::time_point round_start, protocol::RoundTimes& times) {
  Duration chores{};  // what this thread does between runs is not the model's CPU time
  const auto before = [&] {
    count_run();
    if (request.rewrite_inputs || needs_feeding()) chores += time_of([&] { feed(); });
  };
  for (std::int64_t i = 0; i < request.lead_in || Clock::now() - round_start < request.lead_in_time; ++i) {
    before();
    model_.run();
    report_progress();
  }

  const auto pause = [&] {
    const Duration start = thread_cpu_time();
    std::this_thread::sleep_for(request.pause);
    chores += thread_cpu_time() - start;
  };
  // Whole passes are checked, so that no step escapes by falling in with the stride.
  const auto after = [&] {
    if (!request.check_every) return;
    if (unchecked_passes_ == 0) chores += time_of([&] { check(times); });
    if (*step_ + 1 == steps_.size()) unchecked_passes_ = (unchecked_passes_ + 1) % *request.check_every;
  };
  const std::span samples(samples_.data(), std::clamp<std::int64_t>(request.most_runs, 1, protocol::Round::kMostRuns));
  chores = {};
  const Duration cpu_before = process_cpu_time();
  const std::size_t count = time_runs<Clock>(
      samples, request.duration,
      [&] {
        if (request.pause > Duration::zero()) pause();
        before();
      },
      [&] { model_.run(); }, after);
  times.cpu_time = std::max(process_cpu_time() - cpu_before - chores, Duration::zero());
  times.samples.assign(samples.begin(), samples.begin() + static_cast<std::ptrdiff_t>(count));
}

// Some runtimes plan for a new shape when it is written and some when it is run, so both are on the clock.
Duration Rounds::pass(protocol::RoundTimes& times) {
  times.shapes.resize(steps_.size());
  Duration total{};
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    const auto write = [&] { return time_of([&] { model_.write_inputs(views_[step]); }); };
    const auto run = [&] {
      count_run();
      const Duration time = time_of([&] { model_.run(); });
      report_progress();
      return time;
    };
    auto& [writes, runs, repeats] = times.shapes[step];
    const Duration cpu_before = process_cpu_time();
    writes.push_back(write());
    runs.push_back(run());
    times.cpu_time += process_cpu_time() - cpu_before;
    total += writes.back() + runs.back();
    repeats.push_back(write());
    repeats.back() += run();
    step_ = step;
  }
  return total;
}

void Rounds::time_passes(const protocol::Round& request, Clock::time_point round_start, protocol::RoundTimes& times) {
  // The first shape too must follow another.
  const auto untimed = [&] { return step_ != steps_.size() - 1 || Clock::now() - round_start < request.lead_in_time; };
  protocol::RoundTimes unused;
  for (std::int64_t i = 0; i < request.lead_in || untimed(); ++i) pass(unused);
  const auto deadline = Clock::now() + request.duration;
  do {
    std::this_thread::sleep_for(request.pause);
    times.samples.push_back(pass(times));
  } while (std::ssize(times.samples) < std::min(request.most_runs, protocol::Round::kMostRuns) &&
           Clock::now() < deadline);
}

protocol::CopyTimes Rounds::time_copies(std::int64_t runs) {
  protocol::CopyTimes times;
  const auto write = [&] { times.writes.push_back(time_of([&] { model_.write_inputs(views_[*step_]); })); };
  const auto read = [&] { times.reads.push_back(time_of([&] { model_.read_outputs(); })); };
  if (runs == 0) {
    read();
    write();
  }
  for (std::int64_t i = 0; i < runs; ++i) {
    count_run();
    if (needs_feeding()) feed();  // a reset or a change of shape is no part of the copy
    write();
    model_.run();
    read();
    report_progress();
  }
  return times;
}

std::optional<protocol::DenormalTimes> Rounds::time_denormals(std::int64_t runs) {
  if (!met_denormals()) return std::nullopt;
  protocol::DenormalTimes times{Duration::max(), Duration::max()};
  const auto run = [&](Duration& shortest) {
    count_run();
    feed();
    shortest = std::min(shortest, time_of([&] { model_.run(); }));
    report_progress();
  };
  for (std::int64_t i = 0; i < runs; ++i) {
    with_denormals_flushed([&] { run(times.flushed); });
    run(times.plain);
  }
  return times;
}

}  // namespace nndyno::worker
