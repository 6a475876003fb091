#pragma once

#include <condition_variable>
#include <list>

#include "nndyno/worker/crew.h"

namespace nndyno::worker {

// Keeps several requests in flight, each on a thread of its own: back to back, or as they fall due at a fixed rate.
class Traffic {
 public:
  // The inputs must outlive it.
  explicit Traffic(const adapter::TensorViews& inputs) : inputs_(inputs) {}
  Traffic(const Traffic&) = delete;
  ~Traffic();

  // On a model that has run already, or on a fresh one, which is given its first run here.
  void add_lane(LoadedModel& model);
  void add_lane(std::unique_ptr<LoadedModel> model);

  // Throws a ThreadError for a lane that failed.
  protocol::RoundTimes round(const protocol::Round& request);

 private:
  struct alignas(64) Lane : Activity {
    LoadedModel* model = nullptr;
    std::thread handle;
    std::atomic<bool> in_run = false;
    std::mutex mutex;  // for what follows
    std::vector<Duration> samples;
    Duration busy{};
    Duration chores{};  // CPU time that is not the model's
    Clock::time_point last_end;
  };

  void open(const protocol::Round& request);
  void work(Lane& lane);
  Duration prepare(Lane& lane) const;
  void lead_in(Lane& lane);
  void serve(Lane& lane);
  void close();
  void gather(protocol::RoundTimes& times);

  const adapter::TensorViews& inputs_;
  std::vector<std::unique_ptr<LoadedModel>> models_;
  std::list<Lane> lanes_;

  // Set before the lanes that read them go on.
  protocol::Round request_;
  Clock::time_point opened_;
  Clock::time_point start_;
  Clock::time_point deadline_;
  std::int64_t planned_ = 0;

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
  std::condition_variable lane_done_;
  std::int64_t rounds_ = 0;
  std::size_t working_ = 0;
  bool quitting_ = false;
  std::optional<ThreadError> failure_;
};

}  // namespace nndyno::worker
