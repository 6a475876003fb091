#include "nndyno/worker/timing/request_threads.h"

#include <algorithm>

#include "nndyno/os/machine.h"
#include "nndyno/worker/timing/loop.h"

namespace nndyno::worker {

RequestThreads::~RequestThreads() {
  {
    const std::scoped_lock lock(mutex_);
    quitting_ = true;
  }
  limit_ = 0;
  round_opened_.notify_all();
  for (RequestThread& one : threads_) {
    if (one.handle.joinable()) one.handle.join();
  }
}

void RequestThreads::add(LoadedModel& model) {
  RequestThread& one = threads_.emplace_back();
  one.thread = std::ssize(threads_);
  one.phase = "run";
  one.model = &model;
  one.handle = std::thread([this, &one] { work(one); });
}

void RequestThreads::add(std::unique_ptr<LoadedModel> model) {
  steps_.write_to(*model, 0);
  model->run();
  add(*models_.emplace_back(std::move(model)));
}

void RequestThreads::work(RequestThread& one) {
  const ActivityScope scope(one);
  std::unique_lock lock(mutex_);
  for (std::int64_t done = 0;; ++done) {
    round_opened_.wait(lock, [&] { return quitting_ || rounds_ > done; });
    if (quitting_) return;
    lock.unlock();
    std::optional<ThreadError> failure;
    try {
      lead_in(one);
      serve(one);
    } catch (const Error& error) {
      failure.emplace(error, one.position());
      limit_ = 0;
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    if (--working_ == 0 || failure) thread_done_.notify_one();
  }
}

Duration RequestThreads::prepare(RequestThread& one, bool timed) {
  one.iteration.store(one.iteration.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  one.in_run.store(true, std::memory_order_relaxed);
  if (!round_.rewrite_inputs && steps_.size() == 1) return {};
  const std::size_t step = timed && !round_.warm_up ? next_step_++ : static_cast<std::size_t>(one.iteration.load());
  return time_of([&] { steps_.write_to(*one.model, step % steps_.size()); });
}

// The clock starts when every thread is awake and warm.
void RequestThreads::lead_in(RequestThread& one) {
  for (std::int64_t i = 0; i < round_.lead_in || Clock::now() - opened_ < round_.lead_in_time; ++i) {
    prepare(one, false);
    one.model->run();
  }
  one.in_run = false;
  if (++ready_ == threads_.size()) {
    cpu_mark_ = process_cpu_time();
    start_ = Clock::now();
    deadline_ = start_ + arrivals_->length();
    started_ = true;
  }
  while (!started_ && limit_ > 0) std::this_thread::yield();
}

void RequestThreads::serve(RequestThread& one) {
  for (std::int64_t number = next_++; number < limit_; number = next_++) {
    Duration chores = prepare(one, true);
    const auto due = arrivals_->await(number, start_, chores);
    const auto begin = Clock::now();
    one.model->run();
    const auto end = Clock::now();
    if (end >= deadline_ && !closing_.exchange(true))
      limit_ = std::min<std::int64_t>(limit_, arrivals_->final_count(next_, std::ssize(threads_)));
    const std::scoped_lock lock(one.mutex);
    one.samples.push_back(end - due.value_or(begin));
    one.busy += end - begin;
    one.chores += chores;
    one.last_end = end;
  }
  one.in_run = false;
}

protocol::RoundTimes RequestThreads::time(const protocol::Round& round, std::unique_ptr<Arrivals> arrivals) {
  std::unique_lock lock(mutex_);
  if (working_ > 0) throw Error(ErrorKind::failed, "the worker was sent a round during another");
  round_ = round;
  arrivals_ = std::move(arrivals);
  limit_ = arrivals_->planned();
  next_ = served_ = 0;
  ready_ = 0;
  started_ = closing_ = false;
  foreign_mark_ = machine_busy_time() - process_cpu_time();
  wall_mark_ = opened_ = Clock::now();
  for (RequestThread& one : threads_) one.busy = {};
  working_ = threads_.size();
  ++rounds_;
  round_opened_.notify_all();
  lock.unlock();
  return next_part();
}

void RequestThreads::gather(protocol::RoundTimes& times) {
  hung_thread = std::thread::native_handle_type{};
  for (RequestThread& one : threads_) {
    if (one.in_run) hung_thread = one.handle.native_handle();  // if all goes quiet, only a hung one is in its run
  }
  if (!started_) return;
  times.service.busy = {};
  times.cpu_time += process_cpu_time() - cpu_mark_.exchange(process_cpu_time());
  for (RequestThread& one : threads_) {
    const std::scoped_lock lock(one.mutex);
    times.samples.insert(times.samples.end(), one.samples.begin(), one.samples.end());
    one.samples.clear();
    times.cpu_time -= std::exchange(one.chores, {});
    times.service.busy += one.busy;
    times.service.span = std::max<Duration>(times.service.span, one.last_end - start_);
  }
}

protocol::RoundTimes RequestThreads::next_part() {
  constexpr Duration kLook = std::chrono::milliseconds(250);
  std::unique_lock lock(mutex_);
  if (!arrivals_) throw Error(ErrorKind::failed, "the worker was asked for a part of no round");
  protocol::RoundTimes times;
  do {
    times.unfinished = !thread_done_.wait_for(lock, kLook, [&] { return working_ == 0 || failure_; });
    if (failure_) throw ThreadError(*failure_);
    gather(times);
  } while (times.unfinished && (round_.warm_up || times.samples.empty()));
  served_ += std::ssize(times.samples);
  if (!times.unfinished) times.service.unserved = arrivals_->unserved(served_);

  const Duration foreign = machine_busy_time() - process_cpu_time();
  times.foreign_time = foreign - std::exchange(foreign_mark_, foreign);
  const auto now = Clock::now();
  times.wall_time = now - std::exchange(wall_mark_, now);
  times.cpu_time = std::max(times.cpu_time, Duration::zero());
  times.cpu = current_cpu();
  return times;
}

}  // namespace nndyno::worker
