#include "nndyno/worker/traffic.h"

#include <sched.h>

#include <algorithm>

#include "nndyno/worker/system.h"
#include "nndyno/worker/timing.h"

namespace nndyno::worker {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

Duration due_after(std::int64_t requests, double rate) {
  return std::chrono::duration_cast<Duration>(Seconds(static_cast<double>(requests) / rate));
}

// A sleep ends late, which would count as latency, so the last of the wait is awake. Returns the CPU time of that.
Duration wait_until_due(Clock::time_point due, Duration gap) {
  constexpr Duration kAwake = 200us;
  if (Clock::now() >= due) return {};
  const Duration before = thread_cpu_time();
  std::this_thread::sleep_until(due - kAwake);
  for (;;) {
    const Duration spent = thread_cpu_time() - before;
    const Duration left = due - Clock::now();
    if (left <= 0ns) return spent;
    if (left > gap) std::this_thread::yield();  // only the next in line holds on to its core
  }
}

}  // namespace

Traffic::~Traffic() {
  {
    const std::scoped_lock lock(mutex_);
    quitting_ = true;
  }
  limit_ = 0;
  round_opened_.notify_all();
  for (Lane& lane : lanes_) {
    if (lane.handle.joinable()) lane.handle.join();
  }
}

void Traffic::add_lane(LoadedModel& model) {
  Lane& lane = lanes_.emplace_back();
  lane.thread = std::ssize(lanes_);
  lane.phase = "run";
  lane.model = &model;
  lane.handle = std::thread([this, &lane] { work(lane); });
}

void Traffic::add_lane(std::unique_ptr<LoadedModel> model) {
  model->write_inputs(inputs_);
  model->run();
  add_lane(*models_.emplace_back(std::move(model)));
}

void Traffic::work(Lane& lane) {
  const Witness witness(lane);
  std::unique_lock lock(mutex_);
  for (std::int64_t done = 0;; ++done) {
    round_opened_.wait(lock, [&] { return quitting_ || rounds_ > done; });
    if (quitting_) return;
    lock.unlock();
    std::optional<ThreadError> failure;
    try {
      lead_in(lane);
      serve(lane);
    } catch (const Error& error) {
      failure.emplace(error, lane.position());
      limit_ = 0;
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    if (--working_ == 0 || failure) lane_done_.notify_one();
  }
}

Duration Traffic::prepare(Lane& lane) const {
  lane.iteration.store(lane.iteration.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  lane.in_run.store(true, std::memory_order_relaxed);
  return request_.rewrite_inputs ? time_of([&] { lane.model->write_inputs(inputs_); }) : Duration();
}

// The clock starts when every lane is awake and warm.
void Traffic::lead_in(Lane& lane) {
  for (std::int64_t i = 0; i < request_.lead_in || Clock::now() - opened_ < request_.lead_in_time; ++i) {
    prepare(lane);
    lane.model->run();
  }
  lane.in_run = false;
  if (++ready_ == lanes_.size()) {
    cpu_mark_ = process_cpu_time();
    start_ = Clock::now();
    // A request that is due gets some grace, or a stall near the end would leave the slowest ones out.
    const Duration length =
        request_.rate ? std::max(request_.duration, due_after(1, *request_.rate)) / 4 * 5 : request_.duration;
    deadline_ = start_ + length;
    started_ = true;
  }
  while (!started_ && limit_ > 0) std::this_thread::yield();
}

void Traffic::serve(Lane& lane) {
  for (std::int64_t number = next_++; number < limit_; number = next_++) {
    Duration chores = prepare(lane);
    const auto due = request_.rate ? std::optional(start_ + due_after(number + 1, *request_.rate)) : std::nullopt;
    if (due) chores += wait_until_due(*due, due_after(1, *request_.rate));
    const auto begin = Clock::now();
    lane.model->run();
    const auto end = Clock::now();
    if (end >= deadline_ && !closing_.exchange(true)) close();
    const std::scoped_lock lock(lane.mutex);
    lane.samples.push_back(end - due.value_or(begin));
    lane.busy += end - begin;
    lane.chores += chores;
    lane.last_end = end;
  }
  lane.in_run = false;
}

// Back to back, it ends on a multiple of the lanes, so that those which keep step finish together and none stands idle.
void Traffic::close() {
  const std::int64_t lanes = std::ssize(lanes_);
  limit_ = request_.rate ? 0 : std::min<std::int64_t>(limit_, (next_ + lanes - 1) / lanes * lanes);
}

void Traffic::open(const protocol::Round& request) {
  request_ = request;
  planned_ = std::max<std::int64_t>(request.most_runs, 1);
  if (request.rate) {
    const auto due = static_cast<std::int64_t>(Seconds(request.duration).count() * *request.rate + 1e-6);
    planned_ = std::clamp<std::int64_t>(due, 1, planned_);
  }
  limit_ = planned_;
  next_ = served_ = 0;
  ready_ = 0;
  started_ = closing_ = false;
  foreign_mark_ = machine_busy_time() - process_cpu_time();
  wall_mark_ = opened_ = Clock::now();
  for (Lane& lane : lanes_) lane.busy = {};
  working_ = lanes_.size();
  ++rounds_;
  round_opened_.notify_all();
}

void Traffic::gather(protocol::RoundTimes& times) {
  hung_thread = pthread_t{};
  for (Lane& lane : lanes_) {
    if (lane.in_run) hung_thread = lane.handle.native_handle();  // if all goes quiet, only a hung one is in its run
  }
  if (!started_) return;
  times.service.busy = {};
  times.cpu_time += process_cpu_time() - cpu_mark_.exchange(process_cpu_time());
  for (Lane& lane : lanes_) {
    const std::scoped_lock lock(lane.mutex);
    times.samples.insert(times.samples.end(), lane.samples.begin(), lane.samples.end());
    lane.samples.clear();
    times.cpu_time -= std::exchange(lane.chores, {});
    times.service.busy += lane.busy;
    times.service.span = std::max<Duration>(times.service.span, lane.last_end - start_);
  }
}

protocol::RoundTimes Traffic::round(const protocol::Round& request) {
  constexpr Duration kLook = 250ms;
  std::unique_lock lock(mutex_);
  if (!request.resume && working_ > 0) throw Error(ErrorKind::failed, "the worker was sent a round during another");
  if (!request.resume) open(request);
  protocol::RoundTimes times;
  do {
    times.unfinished = !lane_done_.wait_for(lock, kLook, [&] { return working_ == 0 || failure_; });
    if (failure_) throw ThreadError(*failure_);
    gather(times);
  } while (times.unfinished && (!request.in_parts || times.samples.empty()));
  served_ += std::ssize(times.samples);
  if (request_.rate && !times.unfinished) times.service.unserved = planned_ - served_;

  const Duration foreign = machine_busy_time() - process_cpu_time();
  times.foreign_time = foreign - std::exchange(foreign_mark_, foreign);
  const auto now = Clock::now();
  times.wall_time = now - std::exchange(wall_mark_, now);
  times.cpu_time = std::max(times.cpu_time, Duration::zero());
  times.cpu = ::sched_getcpu();
  return times;
}

}  // namespace nndyno::worker
