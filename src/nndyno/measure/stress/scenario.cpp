#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

#include "nndyno/core/text.h"
#include "nndyno/engine/processor.h"
#include "nndyno/measure/stress/parts.h"
#include "nndyno/result/doubts.h"

namespace nndyno::stressing {
namespace {

using namespace std::chrono_literals;
using protocol::StressStatus;

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

StressStatus& operator+=(StressStatus& sum, const StressStatus& more) {
  sum.iterations += more.iterations;
  sum.busy += more.busy;
  sum.checked += more.checked;
  sum.declined += more.declined;
  sum.warm &= more.warm;
  sum.stopped &= more.stopped;
  sum.resident_bytes += more.resident_bytes;
  sum.heap_bytes += more.heap_bytes;
  sum.descriptors += more.descriptors;
  sum.threads += more.threads;
  sum.temperature_c = std::max(sum.temperature_c, more.temperature_c);
  sum.device_bytes =
      sum.device_bytes && more.device_bytes ? std::optional(*sum.device_bytes + *more.device_bytes) : std::nullopt;
  if (!sum.wrong_output) sum.wrong_output = more.wrong_output;
  return sum;
}

struct Moment {
  Duration at{};
  StressStatus status;
};

double rate_between(const Moment& from, const Moment& to) {
  return to.at > from.at ? static_cast<double>(to.status.iterations - from.status.iterations) / seconds(to.at - from.at)
                         : 0;
}

std::optional<double> latency_between(const Moment& from, const Moment& to) {
  const auto count = static_cast<double>(to.status.iterations - from.status.iterations);
  return count > 0 ? std::optional(1e9 * seconds(to.status.busy - from.status.busy) / count) : std::nullopt;
}

// Evenly spaced moments, and never so many that a run of days would fill the host's memory.
class Timeline {
 public:
  void add(const Moment& moment) {
    constexpr std::size_t kMost = 512;
    if (seen_++ % stride_ != 0) return;
    moments_.push_back(moment);
    if (moments_.size() < kMost) return;
    for (std::size_t i = 1; i < kMost / 2; ++i) moments_[i] = moments_[2 * i];
    moments_.resize(kMost / 2);
    stride_ *= 2;
  }

  const std::vector<Moment>& moments() const { return moments_; }

  std::vector<Reading> readings() const {
    std::vector<Reading> all;
    for (std::size_t i = 1; i < moments_.size(); ++i) {
      const auto& [at, status] = moments_[i];
      all.push_back({at, status.iterations, rate_between(moments_[i - 1], moments_[i]),
                     latency_between(moments_[i - 1], moments_[i]), status.resident_bytes, status.heap_bytes,
                     status.descriptors, status.threads, status.temperature_c, status.device_bytes});
    }
    return all;
  }

 private:
  std::vector<Moment> moments_;
  std::int64_t seen_ = 0;
  std::int64_t stride_ = 1;
};

std::string leak_text(const Leak& leak) {
  if (!leak.of.ends_with("_bytes")) return fmt::format("{:.3g} {} leak in each iteration", leak.per_iteration, leak.of);
  return fmt::format("{:.{}f} bytes of {} memory leak in each iteration", leak.per_iteration,
                     leak.per_iteration < 10 ? 2 : 0, split(leak.of, '_').front());
}

// One scenario on one job. Its clock starts when every thread has finished an iteration.
class ScenarioRunner {
 public:
  ScenarioRunner(Job& job, const protocol::StressJob& workload, std::string repeat, Device& device,
                 const StressOptions& options)
      : job_(job),
        record_(*job.result.stress),
        device_(device),
        options_(options),
        repeat_(std::move(repeat)),
        duration_(duration_of(options)),
        request_(request_for(record_.scenario, workload, options)),
        random_(options.inputs.seed) {
    request_.shared = record_.shared;
  }

  void run() {
    try {
      while (!attempt() && options_.keep_going && elapsed() < duration_) {
      }
    } catch (const Error& interruption) {
      if (record_.findings.empty()) job_.result.fail(interruption);
    }
    victim_.reset();
    clients_.clear();
    summarize();
    if (job_.result.status == Status::ok) judge();
  }

 private:
  Duration elapsed() const { return start_ ? Clock::now() - *start_ : Duration::zero(); }

  void found(StressFinding finding) {
    finding.repeat = repeat_;
    finding.at_ns = elapsed();
    if (record_.kills > 0) finding.reason += ", after a client was killed";
    add_finding(job_.result, std::move(finding));
    if (!start_) start_ = Clock::now();
  }

  Worker start_client(protocol::Stress& request) {
    ++request.seed;
    Worker worker = device_.start(job_.target).worker;
    worker.call(request);
    return worker;
  }

  // With fresh workers, until the end or the first failure. Throws only if it is interrupted, or the device is lost.
  bool attempt() {
    victim_.reset();
    clients_.clear();
    const StressStatus& so_far = last_.status;
    earlier_ = {so_far.iterations, so_far.busy, so_far.checked, so_far.declined, true, true};
    earlier_.device_bytes = 0;
    try {
      while (std::ssize(clients_) < options_.processes) clients_.push_back(start_client(request_));
      const auto wrong = watch();
      if (wrong) found({"wrong_output", *wrong});
      return !wrong;
    } catch (const Error& error) {
      if (error.ends_run()) throw;
      found(finding_of(error));
      return false;
    }
  }

  // Returns what was wrong with an output.
  std::optional<std::string> watch() {
    const Duration period = std::clamp<Duration>(duration_ / 100, 5ms, 250ms);
    for (bool over = false; !over; std::this_thread::sleep_for(period)) {
      const StressStatus status = read_statuses({.start_compilers = loaded_from_.has_value()});
      if (status.warm && !start_) start_ = Clock::now();
      last_ = {elapsed(), status};
      if (status.wrong_output) return status.wrong_output;
      if (status.warm) timeline_.add(last_);
      show_progress();
      over = status.warm && last_.at >= duration_;
      if (record_.scenario == Scenario::degrade && status.warm) over &= advance_degrade();
      if (record_.scenario == Scenario::leak) over = over && could_show_leak(timeline_.readings());
      if (record_.scenario != Scenario::kill || !status.warm) continue;
      const StressStatus victim = victims_status();
      if (victim.wrong_output) return victim.wrong_output;
      over &= victim.warm && record_.kills > 0;
      if (!over && victim.warm && random_() % 4 == 0) kill_victim();
    }
    for (;; std::this_thread::sleep_for(5ms)) {
      const StressStatus status = read_statuses({.stop = true});
      if (status.stopped) return status.wrong_output;
    }
  }

  StressStatus read_statuses(const protocol::ReadStatus& request) {
    device_.observer().throw_if_interrupted();
    for (Worker& client : clients_) client.send(request);
    StressStatus sum = earlier_;
    for (Worker& client : clients_) sum += client.receive<protocol::ReadStatus>();
    return sum;
  }

  // Victims infer and compile by turns. Each must work before it is killed, which tests the death of the one before.
  StressStatus victims_status() {
    if (!victim_) {
      protocol::Stress request = request_;
      if (record_.kills % 2 == 1) std::swap(request.runners, request.compilers);
      victim_.emplace(start_client(request));
    }
    return victim_->call(protocol::ReadStatus{});
  }

  void kill_victim() {
    victim_.reset();
    ++record_.kills;
  }

  // A fifth of the time warms up, two are quiet, and two have a compiler beside. Returns whether both were measured.
  bool advance_degrade() {
    if (!quiet_from_ && last_.at >= duration_ / 5) quiet_from_ = last_;
    if (quiet_from_ && !loaded_from_ && last_.at >= duration_ * 3 / 5 && latency_between(*quiet_from_, last_))
      loaded_from_ = last_;
    return loaded_from_ && latency_between(*loaded_from_, last_);
  }

  void show_progress() const {
    std::int64_t failures = 0;
    for (const StressFinding& finding : record_.findings) failures += finding.count;
    const auto left = static_cast<std::int64_t>(std::ceil(std::max(seconds(duration_ - last_.at), 0.0)));
    device_.observer().progress(
        fmt::format("{}:{:02} left, {} iterations, {} failures, {} MB: {} {} on {}", left / 60, left % 60,
                    last_.status.iterations, failures, last_.status.resident_bytes / 1'000'000,
                    name_of(record_.scenario), job_.result.name, job_.result.target),
        std::min(seconds(last_.at) / seconds(duration_), 1.0));
  }

  void summarize() {
    record_.duration_ns = last_.at;
    record_.iterations = last_.status.iterations;
    record_.checked = last_.status.checked;
    record_.declined = last_.status.declined;
    record_.timeline = timeline_.readings();
    if (record_.timeline.empty()) return;
    record_.per_second = rate_between(timeline_.moments().front(), last_);
    record_.latency_ns = latency_between(timeline_.moments().front(), last_);
  }

  void judge() {
    if (record_.scenario == Scenario::degrade) {
      // By the count, since a run that is starved until the end has no latency yet.
      record_.slowdown = rate_between(*quiet_from_, *loaded_from_) / rate_between(*loaded_from_, last_) - 1;
      if (record_.slowdown <= options_.max_slowdown) return;
      return found(
          {"failed", fmt::format("runs took {:.0f}% longer while another thread compiled, and {:g}% is allowed",
                                 100 * *record_.slowdown, 100 * options_.max_slowdown)});
    }
    record_.leak = find_leak(record_.timeline);
    if (record_.leak) found({"leaked", leak_text(*record_.leak)});
    warn_of_too_few_runs();
    warn_of_missing_readings();
    warn_of_slowing();
  }

  // Nobody expects a verdict on leaks of a brief run.
  void warn_of_too_few_runs() {
    if (duration_ < 10s || could_show_leak(record_.timeline)) return;
    job_.result.warnings.push_back(
        {Doubt::leaks_unchecked,
         "too few iterations finished to look for leaks; --scenario leak runs until it has enough"});
  }

  void warn_of_missing_readings() {
    const auto warn = [&](const char* what) {
      job_.result.warnings.push_back(
          {Doubt::no_reading,
           fmt::format("{} gives no reading of {}, so a leak there could pass unseen", device_.name(), what)});
    };
    // No process has none of these, so 0 means that the system did not say.
    const StressStatus& last = last_.status;
    for (const auto& [what, count] : {std::pair{"heap memory", last.heap_bytes},
                                      {"resident memory", last.resident_bytes},
                                      {"descriptors", last.descriptors},
                                      {"threads", last.threads}}) {
      if (count <= 0) warn(what);
    }
    // This one may come and go, as models are unloaded.
    const std::vector<Moment>& moments = timeline_.moments();
    const auto read =
        std::ranges::count_if(moments, [](const Moment& one) { return one.status.device_bytes.has_value(); });
    const Processor processor = processor_of(job_.result.in_force->accelerator);
    if ((processor == Processor::gpu || processor == Processor::nvidia_gpu) && 2 * read <= std::ssize(moments))
      warn("the GPU's memory");
  }

  void warn_of_slowing() {
    const std::vector<Moment>& moments = timeline_.moments();
    if (duration_ < 10s || record_.iterations < 1000) return;
    const std::size_t quarter = moments.size() / 4;
    const double first = rate_between(moments.front(), moments[quarter]);
    const double last = rate_between(moments[moments.size() - 1 - quarter], moments.back());
    if (last >= 0.8 * first) return;
    job_.result.warnings.push_back(
        {Doubt::slowed_down,
         fmt::format("throughput fell by {:.0f}% from the first quarter to the last; the device may be throttling",
                     100 * (1 - last / first)),
         {{"first_per_second", first}, {"last_per_second", last}}});
  }

  Job& job_;
  StressRecord& record_;
  Device& device_;
  const StressOptions& options_;
  std::string repeat_;
  Duration duration_;
  protocol::Stress request_;
  std::mt19937_64 random_;

  std::vector<Worker> clients_;
  std::optional<Worker> victim_;
  std::optional<Clock::time_point> start_;
  StressStatus earlier_;  // the counts of the workers that failed
  Moment last_;
  std::optional<Moment> quiet_from_;
  std::optional<Moment> loaded_from_;
  Timeline timeline_;
};

}  // namespace

protocol::Stress request_for(Scenario scenario, protocol::StressJob workload, const StressOptions& options) {
  const bool compiles = scenario == Scenario::compile;
  return {.workload = std::move(workload),
          .runners = compiles ? 0 : options.threads,
          .compilers = compiles                        ? options.threads
                       : scenario == Scenario::degrade ? 1
                                                       : 0,
          .shared = options.shared && !compiles,
          .compile_only = options.compile_only || scenario == Scenario::degrade,
          .novel = scenario == Scenario::leak,
          .seed = options.inputs.seed,
          .timeout = options.device.timeout};
}

void run_threads(Job& job, const protocol::StressJob& workload, const std::string& repeat, Device& device,
                 const StressOptions& options) {
  ScenarioRunner(job, workload, repeat, device, options).run();
}

}  // namespace nndyno::stressing
