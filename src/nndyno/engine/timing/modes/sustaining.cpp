#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "nndyno/core/nanoseconds.h"
#include "nndyno/engine/timing/modes/mode.h"
#include "nndyno/engine/timing/sustained.h"
#include "nndyno/protocol/agent.h"

namespace nndyno {
namespace {

// One long run for each process, alone on the device. Requests are sent ahead, so that the worker never waits for us.
// The whole run goes into the timeline, and only its last third into the result's other figures.
class SustainedTiming final : public TimingMode {
 public:
  SustainedTiming(std::unique_ptr<TimingMode> runs, Duration length, SameStart& start, Device& device, Result& result)
      : runs_(std::move(runs)), length_(length), start_(start), device_(device), result_(result) {}

  void before_process() override { start_.before_load(device_, length_, result_); }

  void begin_long_turn(Worker& worker, const protocol::Round& round) override {
    start_.before_run(device_, length_, result_);
    if (!result_.sustained) result_.sustained = Sustained{.duration_ns = length_};
    ++process_;
    run_.emplace(Run{.thermometer = device_.start_bare(), .rewrite_inputs = round.rewrite_inputs});
    for (order_ahead(worker); run_->elapsed < kBeforeSettled * length_; order_ahead(worker))
      note(worker.receive<protocol::TimeSequential>(request_time()));
    if (run_->ordered.empty()) order(worker, run_->elapsed);
  }

  bool go_on(Worker& worker, const protocol::RoundTimes& part) override {
    note(part);
    order_ahead(worker);
    if (run_->ordered.empty()) run_.reset();
    return run_.has_value();
  }

  void add(const protocol::RoundTimes& times, RoundRecord& record) override {
    runs_->add({.samples = times.samples, .first_step = run_->count, .parts = times.parts, .counted = times.counted},
               record);
  }

  void finish(Result& result) const override {
    runs_->finish(result);
    sum_up_timeline(result);
  }

  bool runs_alone() const override { return true; }
  std::optional<LongTurns> long_turns(Duration /*latency*/) const override { return LongTurns{length_, true}; }
  Duration time_spent(const protocol::Round& round, const RoundRecord& /*record*/) const override {
    return round.duration;
  }

  void note_steps(const std::vector<protocol::Step>& steps) override { runs_->note_steps(steps); }
  void begin_process(Session& session, const protocol::Bind& bind) override { runs_->begin_process(session, bind); }
  std::int64_t warm_up(Worker& worker, Duration most) const override { return runs_->warm_up(worker, most); }
  void send(Worker& worker, const protocol::Round& round, std::optional<std::int32_t> cpu) const override {
    runs_->send(worker, round, cpu);
  }
  SampleSet samples() const override { return runs_->samples(); }
  bool shapes_vary() const override { return runs_->shapes_vary(); }
  RoundMedians process_times() const override { return runs_->process_times(); }

 private:
  static constexpr std::int64_t kReadings = 90;

  struct Run {
    Worker thermometer;
    bool rewrite_inputs = false;
    std::deque<bool> ordered;  // for each request that is not answered yet, whether a reading begins with it
    Duration next_reading{};
    Duration elapsed{};  // by the worker's clock
    Duration last_request{};
    std::int64_t count = 0;
  };

  Duration request_time() const { return std::min<Duration>(length_ / kReadings, std::chrono::seconds(1)); }

  void order_ahead(Worker& worker) {
    constexpr std::ptrdiff_t kMostAhead = 200;
    // A far device holds its answers until its next beat.
    const Duration lead =
        device_.remote() != nullptr ? 2 * (protocol::agent::Beat::kPeriod + device_.round_trip()) : Duration();
    const Duration each = run_->count > 0 ? run_->last_request : request_time();
    for (std::ptrdiff_t ahead = std::ssize(run_->ordered); ahead < kMostAhead; ++ahead) {
      const Duration begins = run_->elapsed + ahead * each;
      if (begins >= length_ || (ahead - 1) * each > lead) return;
      order(worker, begins);
    }
  }

  void order(Worker& worker, Duration begins) {
    const bool first = run_->count == 0 && run_->ordered.empty();
    if (run_->ordered.emplace_back(begins + request_time() / 2 >= run_->next_reading)) {
      run_->next_reading = begins + length_ / kReadings;
      run_->thermometer.send(protocol::Probe{});
    }
    send(worker,
         {.duration = request_time(),
          .rewrite_inputs = run_->rewrite_inputs,
          .first_step = first && samples().count > 1 ? std::optional<std::int64_t>(0) : std::nullopt},
         std::nullopt);
  }

  void note(const protocol::RoundTimes& times) {
    if (times.samples.empty()) throw protocol::malformed();
    std::vector<SustainedReading>& timeline = result_.sustained->timeline;
    if (run_->ordered.front()) {
      timeline.push_back({.process = process_,
                          .at_ns = run_->elapsed,
                          .temperature_c = run_->thermometer.receive<protocol::Probe>().temperature_c});
    }
    run_->ordered.pop_front();
    SustainedReading& reading = timeline.back();
    const double total = reading.mean_ns * static_cast<double>(reading.count) +
                         in_nanoseconds(std::reduce(times.samples.begin(), times.samples.end()));
    reading.count += std::ssize(times.samples);
    reading.mean_ns = total / static_cast<double>(reading.count);
    run_->count += std::ssize(times.samples);
    run_->elapsed += run_->last_request = std::max(times.wall_time, Duration(1));
    const std::string heat = reading.temperature_c ? fmt::format(", at {:.0f} °C", *reading.temperature_c) : "";
    device_.observer().progress("sustaining " + result_.target + heat,
                                std::min(in_nanoseconds(run_->elapsed) / in_nanoseconds(length_), 1.0));
    device_.observer().throw_if_interrupted();
  }

  std::unique_ptr<TimingMode> runs_;
  Duration length_;
  SameStart& start_;
  Device& device_;
  Result& result_;  // has the timeline as it grows, so that a crash keeps it
  std::int64_t process_ = -1;
  std::optional<Run> run_;
};

}  // namespace

std::unique_ptr<TimingMode> sustained_timing(std::unique_ptr<TimingMode> runs, Duration length, SameStart& start,
                                             Device& device, Result& result) {
  return std::make_unique<SustainedTiming>(std::move(runs), length, start, device, result);
}

}  // namespace nndyno
