#pragma once

#include <condition_variable>
#include <list>

#include "nndyno/worker/stress/threads.h"
#include "nndyno/worker/timing/arrivals.h"
#include "nndyno/worker/timing/steps.h"

namespace nndyno::worker {

// Keeps several requests in flight, each on a thread of its own.
class RequestThreads {
 public:
  // The steps must outlive it. Requests take them in turn.
  RequestThreads(const Steps& steps, std::size_t first_step) : steps_(steps), next_step_(first_step) {}
  RequestThreads(const RequestThreads&) = delete;
  ~RequestThreads();

  // On a model that has run already, or on a fresh one, which is given its first run here.
  void add(LoadedModel& model);
  void add(std::unique_ptr<LoadedModel> model);

  // Each gives what has been served since the last, and throws a ThreadError for a thread that failed.
  protocol::RoundTimes time(const protocol::Round& round, std::unique_ptr<Arrivals> arrivals);
  protocol::RoundTimes next_part();

 private:
  struct alignas(64) RequestThread : Activity {
    LoadedModel* model = nullptr;
    std::thread handle;
    std::atomic<bool> in_run = false;
    std::mutex mutex;  // for what follows
    std::vector<Duration> samples;
    Duration busy{};
    Duration chores{};  // CPU time that is not the model's
    Clock::time_point last_end;
  };

  void work(RequestThread& one);
  Duration prepare(RequestThread& one, bool timed);
  void lead_in(RequestThread& one);
  void serve(RequestThread& one);
  void gather(protocol::RoundTimes& times);

  const Steps& steps_;
  std::atomic<std::size_t> next_step_;
  std::vector<std::unique_ptr<LoadedModel>> models_;
  std::list<RequestThread> threads_;

  // Set before the threads that read them go on.
  protocol::Round round_;
  std::unique_ptr<Arrivals> arrivals_;
  Clock::time_point opened_;
  Clock::time_point start_;
  Clock::time_point deadline_;

  std::atomic<std::size_t> ready_ = 0;
  std::atomic<bool> started_ = false;
  std::atomic<bool> closing_ = false;
  std::atomic<std::int64_t> limit_ = 0;
  std::atomic<std::int64_t> next_ = 0;  // the number of the next request

  // Readings at the last reply.
  std::atomic<Duration> cpu_mark_{};
  Duration foreign_mark_{};
  Clock::time_point wall_mark_;
  std::int64_t served_ = 0;

  std::mutex mutex_;  // for what follows
  std::condition_variable round_opened_;
  std::condition_variable thread_done_;
  std::int64_t rounds_ = 0;
  std::size_t working_ = 0;
  bool quitting_ = false;
  std::optional<ThreadError> failure_;
};

}  // namespace nndyno::worker
