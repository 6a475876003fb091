#include "nndyno/worker/timing/cycling.h"

#include <thread>

#include "nndyno/os/machine.h"
#include "nndyno/worker/crash_report.h"
#include "nndyno/worker/progress.h"
#include "nndyno/worker/timing/loop.h"

namespace nndyno::worker {

// Some runtimes plan for a new shape when it is written and some when it is run, so both are on the clock.
Duration CyclingTimer::pass(protocol::RoundTimes& times) {
  times.shapes.resize(steps_.size());
  Duration total{};
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    const auto write = [&] { return time_of([&] { steps_.write(step); }); };
    const auto run = [&] {
      count_run();
      const Duration time = time_of([&] { steps_.model().run(); });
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
  }
  return total;
}

protocol::RoundTimes CyclingTimer::time(const protocol::TimeCycling& request) {
  const protocol::Round& round = request.round;
  const auto lead_in_end = Clock::now() + round.lead_in_time;
  // The first shape too must follow another.
  const auto untimed = [&] { return steps_.current() != steps_.size() - 1 || Clock::now() < lead_in_end; };
  protocol::RoundTimes unused;
  for (std::int64_t i = 0; i < round.lead_in || untimed(); ++i) pass(unused);

  protocol::RoundTimes times;
  const auto deadline = Clock::now() + round.duration;
  do {
    std::this_thread::sleep_for(request.pause);
    times.samples.push_back(pass(times));
  } while (std::ssize(times.samples) < std::min(round.most_runs, protocol::Round::kMostRuns) &&
           Clock::now() < deadline);
  return times;
}

}  // namespace nndyno::worker
