#pragma once

#include <list>
#include <mutex>
#include <random>
#include <thread>

#include "nndyno/worker/crash_report.h"
#include "nndyno/worker/stress/subject.h"

namespace nndyno::worker {

struct ThreadError : Error {
  ThreadError(const Error& error, protocol::Position at) : Error(error), position(std::move(at)) {}

  protocol::Position position;
};

// The threads of a stress test. Destroy it only once a status says that they have stopped.
class StressThreads {
 public:
  StressThreads(const LoadedRuntime& runtime, protocol::Stress job);
  StressThreads(const StressThreads&) = delete;
  ~StressThreads();

  // Throws a ThreadError for a thread that failed or hung.
  protocol::StressStatus status(const protocol::ReadStatus& request);

 private:
  struct alignas(64) Thread : Activity {
    bool compiles = false;
    bool counted = true;
    std::optional<Subject> model;
    std::mt19937_64 random;
    std::atomic<Clock::time_point> since = Clock::time_point::max();  // the start of its phase
    std::atomic<Duration> longest_phase{};
    std::atomic<Duration> busy{};
    std::atomic<std::int64_t> finished = 0;
    std::atomic<std::int64_t> checked = 0;
    std::atomic<std::int64_t> declined = 0;
    std::atomic<bool> done = false;
    std::thread handle;

    // Returns how long the phase before took.
    Duration enter(const char* next);
    void count(Duration time);
  };

  void work(Thread& one);
  Duration build(Thread& one);
  void compile_once(Thread& one);
  void run_case(Thread& one);
  void run_novel(Thread& one);
  void check(Thread& one, std::size_t which, std::size_t step);
  void throw_if_hung(Thread& one) const;

  const LoadedRuntime& runtime_;
  const protocol::Stress job_;
  std::vector<std::vector<adapter::TensorViews>> views_;  // of each case's steps
  std::unique_ptr<LoadedModel> shared_;
  std::list<Thread> threads_;
  std::atomic<bool> compilers_started_;
  std::atomic<bool> stopping_ = false;
  std::optional<Clock::time_point> told_to_stop_;
  std::mutex mutex_;  // for the two below
  std::optional<ThreadError> failure_;
  std::optional<std::string> wrong_output_;
};

// Does the job and reports on stderr. Returns an exit status like the host's.
int work_solo(protocol::Solo solo);

}  // namespace nndyno::worker
