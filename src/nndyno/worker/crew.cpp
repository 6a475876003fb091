#include "nndyno/worker/crew.h"

#include <algorithm>
#include <cinttypes>
#include <csignal>
#include <cstdio>

#include "nndyno/worker/cases.h"
#include "nndyno/worker/system.h"

namespace nndyno::worker {
namespace {

using namespace std::chrono_literals;

constexpr int kNovelRunsPerCase = 7;
constexpr Duration kTimeToStop = 20s;

std::atomic<bool> interrupted = false;

Duration run(LoadedModel& model, const adapter::TensorViews& inputs, auto& member) {
  member.enter("write");
  model.write_inputs(inputs);
  member.enter("run");
  model.run();
  return member.enter("read");
}

int watch_solo(Crew& crew, Duration duration) {
  const auto end = Clock::now() + duration;
  for (bool warm = false;; std::this_thread::sleep_for(100ms)) {
    const protocol::Pulse pulse = crew.pulse({.stop = interrupted || (warm && Clock::now() > end)});
    warm = pulse.warm;
    if (!pulse.stopped) continue;
    const std::string outcome = pulse.wrong_output ? "wrong output: " + *pulse.wrong_output
                                : interrupted      ? "interrupted"
                                                   : "passed";
    std::printf("%s; %" PRId64 " iterations, %" PRId64 " checked\n", outcome.c_str(), pulse.iterations, pulse.checked);
    return interrupted ? 130 : pulse.wrong_output ? 1 : 0;
  }
}

}  // namespace

Duration Crew::Member::enter(const char* next) {
  const auto now = Clock::now();
  const Duration took = now - std::min(since.exchange(now), now);
  if (took > longest_phase.load()) longest_phase = took;
  phase = next;
  return took;
}

void Crew::Member::count(Duration time) {
  busy = busy.load() + time;
  ++finished;
}

Crew::Crew(const LoadedRuntime& runtime, protocol::Stress job)
    : runtime_(runtime), job_(std::move(job)), compilers_started_(job_.runners == 0) {
  for (const protocol::Case& each : job_.workload.cases) {
    auto& views = views_.emplace_back();
    for (const protocol::Step& step : each.steps) views.emplace_back(step.inputs);
  }
  if (job_.shared) {
    shared_ = std::make_unique<LoadedModel>(runtime, job_.workload.load);
    shared_->compile(job_.workload.compile);
  }
  for (std::int64_t i = 0; i < job_.runners + job_.compilers; ++i) {
    Member& member = members_.emplace_back();
    member.thread = i + 1;
    member.compiles = i >= job_.runners;
    member.counted = !member.compiles || job_.runners == 0;
    member.random.seed(job_.seed << 16 | static_cast<std::uint64_t>(i));
    if (shared_ && !member.compiles) member.model = shared_->share();
  }
  for (Member& member : members_) {
    try {
      member.handle = std::thread([this, &member] { work(member); });
    } catch (const std::system_error& error) {
      const std::scoped_lock lock(mutex_);
      failure_.emplace(Error(ErrorKind::failed, std::string("cannot start a thread: ") + error.what()),
                       member.position());
      break;
    }
  }
}

Crew::~Crew() {
  for (Member& member : members_) member.handle.join();
}

void Crew::work(Member& member) {
  const Witness witness(member);
  const auto fail = [&](const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_.emplace(error, member.position());
  };
  try {
    while (member.compiles && !compilers_started_ && !stopping_) std::this_thread::sleep_for(10ms);
    if (!member.compiles && !member.model) build(member);
    while (!stopping_) {
      if (member.compiles) {
        compile_once(member);
        continue;
      }
      run_case(member);
      for (int i = 0; job_.novel && i < kNovelRunsPerCase && !stopping_; ++i) run_novel(member);
    }
    member.enter("unload");
    member.model.reset();
  } catch (const Error& error) {
    fail(error);
  } catch (const std::exception& error) {
    fail({ErrorKind::failed, error.what()});
  }
  member.done = true;
}

Duration Crew::build(Member& member) {
  member.enter("load");
  member.model = std::make_unique<LoadedModel>(runtime_, job_.workload.load);
  const Duration loading = member.enter("compile");
  member.model->compile(job_.workload.compile);
  return loading + member.enter("write");
}

void Crew::compile_once(Member& member) {
  ++member.iteration;
  const Duration time = build(member);
  if (!job_.compile_only) run_case(member);
  member.enter("unload");
  member.model.reset();
  member.count(time);
}

void Crew::run_case(Member& member) {
  const std::size_t which = member.random() % views_.size();
  const protocol::Case& known = job_.workload.cases[which];
  for (std::size_t step = 0; step < known.steps.size() && !stopping_; ++step) {
    if (!member.compiles) ++member.iteration;
    if (known.steps[step].reset) {
      member.enter("reset");
      member.model->reset();
    }
    const Duration time = run(*member.model, views_[which][step], member);
    check(member, which, step);
    if (!member.compiles) member.count(time);
  }
}

void Crew::run_novel(Member& member) {
  const protocol::Case& known = job_.workload.cases[member.random() % views_.size()];
  std::vector<Tensor> inputs = known.steps.front().inputs;
  const bool reshaped = member.random() % 2 == 0 && reshape(inputs, job_.workload.declared, member.random);
  inputs = with_new_values(std::move(inputs), member.random);
  ++member.iteration;
  try {
    const Duration time = run(*member.model, adapter::TensorViews(inputs), member);
    member.model->read_outputs();
    member.count(time);
  } catch (const Error&) {
    if (!reshaped) throw;
    ++member.declined;  // a dynamic dimension need not take every size
  }
}

void Crew::check(Member& member, std::size_t which, std::size_t step) {
  const std::vector<Tensor>& outputs = member.model->read_outputs();
  const auto& cases = job_.workload.cases;
  if (cases[which].expected.empty()) return;
  ++member.checked;
  auto wrong = difference(outputs, cases[which].expected[step]);
  if (!wrong) return;
  const auto answers = [&](const protocol::Case& other) {
    return step < other.expected.size() && !difference(outputs, other.expected[step]);
  };
  if (std::ranges::any_of(cases, answers)) *wrong += "; it is the answer to another input";
  const std::scoped_lock lock(mutex_);
  if (!wrong_output_) {
    wrong_output_ = "in iteration " + std::to_string(member.iteration) + " of thread " + std::to_string(member.thread) +
                    ", " + *wrong;
  }
  stopping_ = true;
}

void Crew::throw_if_hung(Member& member) const {
  const auto now = Clock::now();
  const Duration silent = now - std::min(member.since.load(), now);
  // Among many threads on few cores, even a sound call can take longer than the time to stop.
  const Duration grace = kTimeToStop + 2 * member.longest_phase.load();
  const bool disobeys = told_to_stop_ && now - *told_to_stop_ > grace && silent > grace;
  if (member.done || (silent < job_.timeout && !disobeys)) return;
  hung_thread = member.handle.native_handle();
  const std::string cause = disobeys ? "it had not stopped " + duration_text(grace) + " after it was told to" : "";
  throw ThreadError({ErrorKind::hung, cause}, member.position());
}

protocol::Pulse Crew::pulse(const protocol::TakePulse& request) {
  if (request.start_compilers) compilers_started_ = true;
  if (request.stop && !told_to_stop_) told_to_stop_ = Clock::now();
  if (request.stop) stopping_ = true;
  protocol::Pulse pulse{.warm = true, .stopped = true};
  read_resources(pulse);
  for (Member& member : members_) {
    throw_if_hung(member);
    pulse.stopped &= member.done;
    pulse.checked += member.checked;
    if (!member.counted) continue;
    pulse.iterations += member.finished;
    pulse.busy += member.busy.load();
    pulse.declined += member.declined;
    pulse.warm &= member.finished > 0;
  }
  const std::scoped_lock lock(mutex_);
  if (failure_) throw ThreadError(*failure_);
  pulse.wrong_output = wrong_output_;
  return pulse;
}

int work_solo(protocol::Solo solo) {
  std::signal(SIGINT, [](int signal) {
    interrupted = true;
    std::signal(signal, SIG_DFL);
  });
  if (!solo.greet.cpus.empty()) pin_thread(solo.greet.cpus);
  static const LoadedRuntime runtime(solo.open.adapter, solo.open.location);
  solo.stress.shared &= runtime.info().capabilities.share;
  solo.stress.timeout = Duration::max();  // a debugger may hold it for any time
  rehearse(runtime, solo.stress.workload);
  Crew crew(runtime, std::move(solo.stress));
  try {
    return watch_solo(crew, solo.duration);
  } catch (const ThreadError& failure) {
    std::fprintf(stderr, "nndyno: %s during %s, in iteration %" PRId64 " of thread %" PRId64 ": %s\n",
                 failure.kind() == ErrorKind::hung ? "hung" : "failed", failure.position.phase.c_str(),
                 failure.position.iteration, failure.position.thread, failure.what());
    if (failure.kind() == ErrorKind::hung) std::abort();  // for the debugger, or a core file
    std::_Exit(3);
  }
}

}  // namespace nndyno::worker
