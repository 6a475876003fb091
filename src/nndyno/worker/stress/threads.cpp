#include "nndyno/worker/stress/threads.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "nndyno/core/duration.h"
#include "nndyno/os/device_memory.h"
#include "nndyno/os/machine.h"
#include "nndyno/os/self.h"
#include "nndyno/worker/stress/cases.h"

namespace nndyno::worker {
namespace {

using namespace std::chrono_literals;

constexpr int kNovelRunsPerCase = 7;
constexpr Duration kTimeToStop = 20s;

Duration run(Subject& model, const adapter::TensorViews& inputs, auto& one,
             std::span<const protocol::Carry> carry = {}) {
  one.enter("write");
  model.write_inputs(inputs, carry);
  one.enter("run");
  model.run();
  return one.enter("read");
}

int watch_solo(StressThreads& threads, Duration duration, const std::atomic<bool>& interrupted) {
  const auto end = Clock::now() + duration;
  for (bool warm = false;; std::this_thread::sleep_for(100ms)) {
    const protocol::StressStatus status = threads.status({.stop = interrupted || (warm && Clock::now() > end)});
    warm = status.warm;
    if (!status.stopped) continue;
    const std::string outcome = status.wrong_output ? "wrong output: " + *status.wrong_output
                                : interrupted       ? "interrupted"
                                                    : "passed";
    std::printf("%s; %" PRId64 " iterations, %" PRId64 " checked\n", outcome.c_str(), status.iterations,
                status.checked);
    return interrupted ? 130 : status.wrong_output ? 1 : 0;
  }
}

}  // namespace

Duration StressThreads::Thread::enter(const char* next) {
  const auto now = Clock::now();
  const Duration took = now - std::min(since.exchange(now), now);
  if (took > longest_phase.load()) longest_phase = took;
  phase = next;
  return took;
}

void StressThreads::Thread::count(Duration time) {
  busy = busy.load() + time;
  ++finished;
}

StressThreads::StressThreads(const LoadedRuntime& runtime, protocol::Stress job)
    : runtime_(runtime), job_(std::move(job)), compilers_started_(job_.runners == 0) {
  for (const protocol::Case& each : job_.workload.cases) {
    auto& views = views_.emplace_back();
    for (const protocol::Step& step : each.steps) views.emplace_back(step.inputs);
  }
  if (job_.shared) {
    shared_ = std::make_unique<LoadedModel>(runtime, job_.workload.load.model);
    shared_->compile(job_.workload.compile);
  }
  for (std::int64_t i = 0; i < job_.runners + job_.compilers; ++i) {
    Thread& one = threads_.emplace_back();
    one.thread = i + 1;
    one.compiles = i >= job_.runners;
    one.counted = !one.compiles || job_.runners == 0;
    one.random.seed(job_.seed << 16 | static_cast<std::uint64_t>(i));
    if (shared_ && !one.compiles) one.model.emplace(shared_->share(), job_.workload);
  }
  for (Thread& one : threads_) {
    try {
      one.handle = std::thread([this, &one] { work(one); });
    } catch (const std::system_error& error) {
      const std::scoped_lock lock(mutex_);
      failure_.emplace(Error(ErrorKind::failed, std::string("cannot start a thread: ") + error.what()), one.position());
      break;
    }
  }
}

StressThreads::~StressThreads() {
  stopping_ = true;
  for (Thread& one : threads_) {
    if (one.handle.joinable()) one.handle.join();
  }
}

void StressThreads::work(Thread& one) {
  const ActivityScope scope(one);
  const auto fail = [&](const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_.emplace(error, one.position());
  };
  try {
    while (one.compiles && !compilers_started_ && !stopping_) std::this_thread::sleep_for(10ms);
    if (!one.compiles && !one.model) build(one);
    while (!stopping_) {
      if (one.compiles) {
        compile_once(one);
        continue;
      }
      run_case(one);
      for (int i = 0; job_.novel && i < kNovelRunsPerCase && !stopping_; ++i) run_novel(one);
    }
    one.enter("unload");
    one.model.reset();
  } catch (const Error& error) {
    fail(error);
  } catch (const std::exception& error) {
    fail({ErrorKind::failed, error.what()});
  }
  one.done = true;
}

Duration StressThreads::build(Thread& one) {
  one.enter("load");
  auto model = std::make_unique<LoadedModel>(runtime_, job_.workload.load.model);
  const Duration loading = one.enter("compile");
  model->compile(job_.workload.compile);
  one.model.emplace(std::move(model), job_.workload);
  return loading + one.enter("write");
}

void StressThreads::compile_once(Thread& one) {
  ++one.iteration;
  const Duration time = build(one);
  if (!job_.compile_only) run_case(one);
  one.enter("unload");
  one.model.reset();
  one.count(time);
}

void StressThreads::run_case(Thread& one) {
  const std::size_t which = one.random() % views_.size();
  const protocol::Case& known = job_.workload.cases[which];
  for (std::size_t step = 0; step < known.steps.size() && !stopping_; ++step) {
    if (!one.compiles) ++one.iteration;
    if (known.steps[step].reset) {
      one.enter("reset");
      one.model->reset();
    }
    const Duration time = run(*one.model, views_[which][step], one, known.steps[step].carried());
    check(one, which, step);
    if (!one.compiles) one.count(time);
  }
}

void StressThreads::run_novel(Thread& one) {
  const protocol::Case& known = job_.workload.cases[one.random() % views_.size()];
  std::vector<Tensor> inputs = known.steps.front().inputs;
  const bool reshaped = one.random() % 2 == 0 && reshape(inputs, job_.workload.declared, one.random);
  inputs = with_new_values(std::move(inputs), one.random);
  ++one.iteration;
  try {
    const Duration time = run(*one.model, adapter::TensorViews(inputs), one);
    one.model->read_outputs();
    one.count(time);
  } catch (const Error&) {
    if (!reshaped) throw;
    ++one.declined;  // a dynamic dimension need not take every size
  }
}

void StressThreads::check(Thread& one, std::size_t which, std::size_t step) {
  const std::vector<Tensor>& outputs = one.model->read_outputs();
  const auto& cases = job_.workload.cases;
  if (cases[which].expected.empty()) return;
  ++one.checked;
  auto wrong = difference(outputs, cases[which].expected[step]);
  if (!wrong) return;
  const auto answers = [&](const protocol::Case& other) {
    return step < other.expected.size() && !difference(outputs, other.expected[step]);
  };
  if (std::ranges::any_of(cases, answers)) *wrong += "; it is the answer to another input";
  const std::scoped_lock lock(mutex_);
  if (!wrong_output_) {
    wrong_output_ =
        "in iteration " + std::to_string(one.iteration) + " of thread " + std::to_string(one.thread) + ", " + *wrong;
  }
  stopping_ = true;
}

void StressThreads::throw_if_hung(Thread& one) const {
  const auto now = Clock::now();
  const Duration silent = now - std::min(one.since.load(), now);
  // Among many threads on few cores, even a sound call can take longer than the time to stop.
  const Duration grace = kTimeToStop + 2 * one.longest_phase.load();
  const bool disobeys = told_to_stop_ && now - *told_to_stop_ > grace && silent > grace;
  if (one.done || (silent < job_.timeout && !disobeys)) return;
  hung_thread = one.handle.native_handle();
  const std::string cause = disobeys ? "it had not stopped " + duration_text(grace) + " after it was told to" : "";
  throw ThreadError({ErrorKind::hung, cause}, one.position());
}

protocol::StressStatus StressThreads::status(const protocol::ReadStatus& request) {
  if (request.start_compilers) compilers_started_ = true;
  if (request.stop && !told_to_stop_) told_to_stop_ = Clock::now();
  if (request.stop) stopping_ = true;
  protocol::StressStatus status{.warm = true, .stopped = true};
  status.device_bytes = read_device_memory();
  const Resources now = read_resources();
  std::tie(status.resident_bytes, status.heap_bytes, status.descriptors, status.threads, status.temperature_c) =
      std::tie(now.resident_bytes, now.heap_bytes, now.descriptors, now.threads, now.temperature_c);
  for (Thread& one : threads_) {
    throw_if_hung(one);
    status.stopped &= one.done;
    status.checked += one.checked;
    if (!one.counted) continue;
    status.iterations += one.finished;
    status.busy += one.busy.load();
    status.declined += one.declined;
    status.warm &= one.finished > 0;
  }
  const std::scoped_lock lock(mutex_);
  if (failure_) throw ThreadError(*failure_);
  status.wrong_output = wrong_output_;
  return status;
}

int work_solo(protocol::Solo solo) {
  const std::atomic<bool>& interrupted = catch_interrupts();
  if (!solo.greet.cpus.empty()) pin_thread(solo.greet.cpus);
  static const LoadedRuntime runtime(solo.open.adapter, solo.open.location);
  solo.stress.shared &= runtime.info().capabilities.share;
  solo.stress.timeout = Duration::max();  // a debugger may hold it for any time
  run_quietly(runtime, solo.stress.workload);
  StressThreads threads(runtime, std::move(solo.stress));
  try {
    return watch_solo(threads, solo.duration, interrupted);
  } catch (const ThreadError& failure) {
    std::fprintf(stderr, "nndyno: %s during %s, in iteration %" PRId64 " of thread %" PRId64 ": %s\n",
                 failure.kind() == ErrorKind::hung ? "hung" : "failed", failure.position.phase.c_str(),
                 failure.position.iteration, failure.position.thread, failure.what());
    if (failure.kind() == ErrorKind::hung) std::abort();  // for the debugger, or a core file
    std::_Exit(3);
  }
}

}  // namespace nndyno::worker
