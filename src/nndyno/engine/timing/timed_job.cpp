#include "nndyno/engine/timing/timed_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/core/hardware.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/timing/denormals.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/figures.h"
#include "nndyno/result/net_times.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using protocol::Round;

constexpr std::int64_t kMostStoredSamples = 20000;
constexpr Duration kForever = 24h * 365;
constexpr Duration kLongestRequest = 1s;  // so that a crash loses little, and a hang is soon told from work

// Those of the rounds that one request stood for, up to where the timings settled.
void add_medians(std::vector<double>& medians, const std::vector<Duration>& samples, std::int64_t rounds) {
  const std::ptrdiff_t each = (std::ssize(samples) + rounds - 1) / rounds;
  for (auto first = samples.begin(); first != samples.end() && !has_settled(medians);) {
    const auto last = first + std::min(each, samples.end() - first);
    medians.push_back(median_ns(std::vector(std::exchange(first, last), last)));
  }
}

}  // namespace

void TimedJob::attempt(const std::function<void()>& action) {
  if (!fails_at(action)) return;
  Result& result = job_->result;
  // A model that ran on these inputs before did not fail for them.
  const bool first_run = result.fault->iteration == 1 && !result.fault->thread && processes_.size() == 1;
  if (first_run && workload_.run_failure_hint) *result.reason += workload_.run_failure_hint();
}

void TimedJob::start(const Warmup& warmup) {
  attempt([&] {
    mode().before_process();
    begin_process();
    const bool slow = latency_ > warmup.longest_run;
    Worker& worker = session_->worker();
    const bool unwarmed = options_->warmup_runs || options_->warmup_time == 0ns;
    if (!slow && !unwarmed)
      processes_.back().warmup_runs = mode().warm_up(worker, std::min<Duration>(warmup.longest_run / 8, 2s));
    if (!slow || options_->warmup_runs || options_->warmup_time) warm_up(warmup.cap);
    processes_.back().memory = worker.call(protocol::ReadMemory{});
    if (processes_.size() == 1 && latency_ < warmup.longest_run / 2 && !mode().times_its_writes())
      warn_of_denormals(worker, latency_, job_->result);
    if (mode().times_its_writes()) return;
    if (processes_.size() > 1 && latency_ > kRound * 10) return;  // one reading of the copies must do
    const std::int64_t runs =
        latency_ > warmup.longest_run / 4 ? 0 : std::clamp<std::int64_t>(kRound / (latency_ + 1ns), 1, 9);
    const auto copies = worker.call(protocol::TimeCopies{runs});
    copies_.writes.insert(copies_.writes.end(), copies.writes.begin(), copies.writes.end());
    copies_.reads.insert(copies_.reads.end(), copies.reads.begin(), copies.reads.end());
    if (!copies.writes.empty())
      copies_ns_[processes_.size() - 1] =
          (mode().shapes_vary() ? 0 : median_ns(copies.writes)) + median_ns(copies.reads);
    if (workload_.check && samples().count > 1 && processes_.size() == 1)
      between_runs_ += Duration(std::llround(median_ns(copies.reads)));
  });
}

void TimedJob::begin_process() {
  protocol::Bind bind;
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    bind.steps = workload_.steps(declared);
    return common_shapes(bind.steps);
  };
  session_ = std::make_shared<Session>(*device_, *job_, SessionOptions{.shapes = shapes});
  Session& session = *session_;
  if (bind.steps.empty()) bind.steps = workload_.steps(session.inputs());
  job_->result.inputs = infos_of(bind.steps.front().inputs);
  processes_.push_back({.load_ns = session.load_time(), .compile_ns = session.compile_time()});

  if (job_->result.samples) job_->result.samples->fixed_shapes = session.fixed_shapes();
  mode().note_steps(bind.steps);
  session.worker().call(bind);
  if (!mode().times_its_writes()) bind.steps.clear();  // they may be gigabytes, and the outputs are yet to come
  latency_ = session.worker().call(protocol::TimeSequential{{.most_runs = 1, .warm_up = true}}).samples.at(0);
  processes_.back().first_run_ns = latency_;
  if (processes_.size() == 1) take_first_outputs();
  mode().begin_process(session, bind);
}

void TimedJob::take_first_outputs() {
  Session& session = *session_;
  std::vector<Tensor> outputs = session.worker().call(protocol::ReadOutputs{});
  add_quantization(outputs, session.outputs());
  job_->result.outputs = infos_of(outputs);
  session.explain();
  if (workload_.first_outputs) workload_.first_outputs(std::move(outputs));
}

void TimedJob::warm_up(Duration cap) {
  const Device& device = *device_;
  const bool fixed = options_->warmup_runs || options_->warmup_time;
  const std::int64_t most_runs = options_->warmup_runs.value_or(std::numeric_limits<std::int64_t>::max());
  const Duration deadline = device.clock() + (fixed ? options_->warmup_time.value_or(kForever) : cap);
  // A far device does several rounds in one request, or it would be idle more than it works.
  const std::int64_t most_rounds = std::min<std::int64_t>(1 + device.round_trip() / kRound, 10);
  std::int64_t& runs = processes_.back().warmup_runs;
  std::vector<double> medians;
  while (runs < most_runs && (device.clock() < deadline || (!fixed && runs == 0)) && (fixed || !has_settled(medians))) {
    const std::int64_t rounds = std::clamp<std::int64_t>((deadline - device.clock()) / kRound, 1, most_rounds);
    const Round round{.duration = rounds * kRound,
                      .most_runs = std::min(most_runs - runs, Round::kMostRuns),
                      .rewrite_inputs = job_->result.in_force->run_consumes_inputs,
                      .warm_up = true};
    mode().send(session_->worker(), round, std::nullopt);
    const protocol::RoundTimes times = receive(round);
    runs += std::ssize(times.samples);
    add_medians(medians, times.samples, rounds);
  }
  if (!fixed && samples().count == 1 && medians.size() > 2 && !has_settled(medians)) ++unsettled_;
}

protocol::RoundTimes TimedJob::receive(const Round& round) {
  const Duration planned = round.lead_in_time + std::min(round.duration, kLongestRequest) + mode().gap();
  protocol::RoundTimes times = session_->worker().receive<protocol::NextPart>(planned);
  if (times.samples.empty() && long_turns()) return times;  // the last part may hold none
  if (times.samples.empty()) throw protocol::malformed();
  latency_ = Duration(std::llround(median_ns(times.samples)));
  if (samples().count > 1) {  // one round's samples say little of the next's
    const Duration running = std::reduce(times.samples.begin(), times.samples.end());
    const std::int64_t runs = std::ssize(times.samples);
    latency_ = (sampled_time_ += running) / (sampled_runs_ += runs);
    if (!round.warm_up || processes_.size() == 1)  // warm-up checks no outputs
      between_runs_ = (times.wall_time - round.lead_in_time) / (runs + round.lead_in) - running / runs;
  }
  cpu_ = times.cpu;
  return times;
}

Round TimedJob::round_for(const Turn& turn, std::int64_t runs_done, Duration time_left) const {
  // Another worker has just had the caches. In a run of 50 ms, refilling them hardly shows.
  const bool lead_in = runs_done == 0 && latency_ < 50ms && options_->pause == 0ns && options_->warmup_runs != 0 &&
                       options_->warmup_time != 0ns && !turn.metered;
  return {.duration = std::min(time_left, kLongestRequest),
          .most_runs = turn.runs.value_or(std::numeric_limits<std::int64_t>::max()) - runs_done,
          .lead_in = lead_in ? 1 : 0,
          .lead_in_time = lead_in ? turn.wake : 0ns,
          .rewrite_inputs = job_->result.in_force->run_consumes_inputs,
          .first_step =
              turn.first_sample && samples().count > 1 ? std::optional(*turn.first_sample + runs_done) : std::nullopt,
          .yardstick = extras_.yardstick && !turn.metered};
}

void TimedJob::order(const Turn& turn) {
  attempt([&] {
    mode().send(session_->worker(), round_for(turn, 0, turn.time.value_or(kForever)), turn.cpu);
    ++ordered_;
  });
}

std::int64_t TimedJob::take(const Turn& turn) {
  RoundRecord record{.at_ns = turn.at, .samples_ns = std::vector<Duration>()};
  turn_time_ = {};
  notes_ = {};
  attempt([&] {
    const std::uint64_t printed_before = session_->worker().printed_bytes();
    if (long_turns()) {
      take_long_turn(turn, record);
    } else {
      take_short_turn(turn, record);
    }
    printed_bytes_ += session_->worker().printed_bytes() - printed_before;
  });
  if (ordered_ > 0) --ordered_;
  const std::int64_t count = record.count;
  if (count == 0) return 0;
  add_round(std::move(record));
  return count;
}

void TimedJob::take_short_turn(const Turn& turn, RoundRecord& record) {
  const std::int64_t most_runs = turn.runs.value_or(std::numeric_limits<std::int64_t>::max());
  std::vector<double> medians;
  for (Duration left = turn.time.value_or(kForever); record.count < most_runs && left > 0ns;) {
    const Round round = round_for(turn, record.count, left);
    if (ordered_ == 0) mode().send(session_->worker(), round, turn.cpu);
    protocol::RoundTimes times = receive(round);
    left -= std::ssize(times.samples) == Round::kMostRuns ? times.wall_time : round.duration;
    if (ordered_ > 0) left = 0ns;  // it was one request, and other turns have followed it
    turn_time_ += std::max(times.wall_time - round.lead_in_time, 1ns);
    count(times, record, medians);
    mode().add(times, record);
  }
}

// One round however long, whose parts arrive while the worker goes on.
void TimedJob::take_long_turn(const Turn& turn, RoundRecord& record) {
  Round round = round_for(turn, 0, {});
  round.duration = turn.time.value_or(kForever);
  std::vector<double> medians;
  for (mode().begin_long_turn(session_->worker(), round);;) {
    protocol::RoundTimes times = receive(round);
    count(times, record, medians);
    if (record.count == 0) throw protocol::malformed();
    mode().add(times, record);
    if (!mode().go_on(session_->worker(), times)) break;
  }
  turn_time_ = turn.metered && record.span_ns ? *record.span_ns : mode().time_spent(round, record);
}

void TimedJob::count(protocol::RoundTimes& times, RoundRecord& record, std::vector<double>& medians) {
  cpu_time_ += times.cpu_time;
  note_times(times);
  if (times.samples.empty()) return;
  medians.push_back(median_ns(times.samples));
  runs_.add(times.samples);
  notes_.add(times);
  double total = record.mean_ns * static_cast<double>(record.count);
  for (const Duration sample : times.samples) total += static_cast<double>(sample.count());
  record.count += std::ssize(times.samples);
  record.mean_ns = total / static_cast<double>(record.count);
  record.median_ns = nndyno::median(medians);
  if (runs_.count() <= kMostStoredSamples) {
    record.samples_ns->insert(record.samples_ns->end(), times.samples.begin(), times.samples.end());
  }
  checked_runs_ += times.checked;
  for (protocol::StepOutputs& changed : times.changed) {
    add_quantization(changed.outputs, session_->outputs());
    workload_.check(std::move(changed));
  }
}

RoundMedians TimedJob::rounds(Basis of) const {
  if (of == Basis::throughput) return times_per_request(processes_);
  if (extras_.net_ratios) return net_rounds(processes_);
  return samples().count > 1 ? mode().process_times() : round_medians(processes_);
}

bool TimedJob::copies_in_run() const { return says(job_->result.in_force, kCopiesInRun); }

std::optional<RoundMedians> TimedJob::totals() const {
  if (!has_total()) return std::nullopt;
  RoundMedians times = rounds(Basis::latency);
  for (std::size_t process = 0; process < times.size(); ++process) {
    const auto own = copies_ns_.find(process);
    for (double& time : times[process]) time += (own != copies_ns_.end() ? own : copies_ns_.begin())->second;
  }
  return times;
}

Estimate TimedJob::figure() const {
  if (basis() == Basis::throughput) return throughput_estimate(processes_);
  if (samples().count == 1) return median();
  std::vector<double> times;
  for (const std::vector<double>& one : mode().process_times()) times.insert(times.end(), one.begin(), one.end());
  return geometric_mean(times);
}

void TimedJob::finish() {
  stop();
  Result& result = job_->result;
  // The time of an accelerator that took nothing is the lie that its error is there to prevent.
  if (processes_.empty() || result.status == Status::unsupported) return;
  record_processes();
  if (!copies_.writes.empty()) {
    result.costs->write_inputs_ns = median_ns(copies_.writes);
    result.costs->read_outputs_ns = median_ns(copies_.reads);
  }
  if (timed()) {
    result.costs->cpu_ns = static_cast<double>(cpu_time_.count()) / static_cast<double>(runs_.count());
    result.costs->runs_per_second = 1e9 / runs_.mean();
    mode().finish(result);
  }
  if (timed() && has_total()) {
    const double run_ns = samples().count > 1 ? result.latency->mean_ns : result.latency->median_ns;
    const double write_ns = mode().shapes_vary() ? 0 : *result.costs->write_inputs_ns;  // the runs hold it then
    result.costs->total_ns = write_ns + run_ns + *result.costs->read_outputs_ns;
  }
  if (const std::int64_t items = batch_of(result); timed() && items > 1)
    result.costs->items_per_second = static_cast<double>(items) * *result.costs->runs_per_second;
  for (ProcessRecord& process : *result.processes) {
    for (RoundRecord& round : process.rounds) {
      if (runs_.count() > kMostStoredSamples) round.samples_ns.reset();
    }
  }
  if (printed_bytes_ > 0) {
    result.warnings.push_back(
        {Doubt::noisy_runtime,
         fmt::format("the runtime printed {} bytes during timed runs, and the time to print is in the figures",
                     printed_bytes_),
         {{"bytes", printed_bytes_}}});
  }
}

}  // namespace nndyno
