// When the requests of a round come, for the threads that serve them.
#pragma once

#include "nndyno/protocol/messages.h"

namespace nndyno::worker {

class Arrivals {
 public:
  virtual ~Arrivals() = default;

  virtual std::int64_t planned() const = 0;
  // After this, no request is begun.
  virtual Duration length() const = 0;
  // Waits for a request, and gives the time from which its latency counts, if that is not its start. Adds the CPU
  // time of waiting to `chores`.
  virtual std::optional<Clock::time_point> await(std::int64_t number, Clock::time_point start,
                                                 Duration& chores) const = 0;
  // How many requests the round has in all, if its time ends when `begun` have been taken.
  virtual std::int64_t final_count(std::int64_t begun, std::int64_t threads) const = 0;
  virtual std::int64_t unserved(std::int64_t served) const = 0;
};

// Each thread takes the next request as soon as it has served the last.
class BackToBack final : public Arrivals {
 public:
  explicit BackToBack(const protocol::Round& round) : round_(round) {}

  std::int64_t planned() const override { return std::max<std::int64_t>(round_.most_runs, 1); }
  Duration length() const override { return round_.duration; }
  std::optional<Clock::time_point> await(std::int64_t, Clock::time_point, Duration&) const override {
    return std::nullopt;
  }
  // A multiple of the threads, so that those which keep step finish together and none stands idle.
  std::int64_t final_count(std::int64_t begun, std::int64_t threads) const override {
    return (begun + threads - 1) / threads * threads;
  }
  std::int64_t unserved(std::int64_t /*served*/) const override { return 0; }

 private:
  protocol::Round round_;
};

// Requests fall due at even gaps, whether or not a thread is free.
class FixedRate final : public Arrivals {
 public:
  explicit FixedRate(const protocol::TimeAtRate& request) : round_(request.round), rate_(request.rate) {}

  std::int64_t planned() const override;
  Duration length() const override;
  std::optional<Clock::time_point> await(std::int64_t number, Clock::time_point start, Duration& chores) const override;
  std::int64_t final_count(std::int64_t /*begun*/, std::int64_t /*threads*/) const override { return 0; }
  std::int64_t unserved(std::int64_t served) const override { return planned() - served; }

 private:
  Duration due_after(std::int64_t requests) const;

  protocol::Round round_;
  double rate_;
};

}  // namespace nndyno::worker
