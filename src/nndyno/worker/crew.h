#pragma once

#include <list>
#include <mutex>
#include <random>
#include <thread>

#include "nndyno/worker/last_words.h"
#include "nndyno/worker/loaded.h"

namespace nndyno::worker {

struct ThreadError : Error {
  ThreadError(const Error& error, protocol::Position at) : Error(error), position(std::move(at)) {}

  protocol::Position position;
};

// The threads of a stress test. Destroy it only once a pulse says that they have stopped.
class Crew {
 public:
  Crew(const LoadedRuntime& runtime, protocol::Stress job);
  Crew(const Crew&) = delete;
  ~Crew();

  // Throws a ThreadError for a thread that failed or hung.
  protocol::Pulse pulse(const protocol::TakePulse& request);

 private:
  struct alignas(64) Member : Activity {
    bool compiles = false;
    bool counted = true;
    std::unique_ptr<LoadedModel> model;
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

  void work(Member& member);
  Duration build(Member& member);
  void compile_once(Member& member);
  void run_case(Member& member);
  void run_novel(Member& member);
  void check(Member& member, std::size_t which, std::size_t step);
  void throw_if_hung(Member& member) const;

  const LoadedRuntime& runtime_;
  const protocol::Stress job_;
  std::vector<std::vector<adapter::TensorViews>> views_;  // of each case's steps
  std::unique_ptr<LoadedModel> shared_;
  std::list<Member> members_;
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
