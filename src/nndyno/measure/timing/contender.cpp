#include "nndyno/measure/timing/contender.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/wording.h"
#include "nndyno/measure/timing/denormals.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using protocol::Round;

constexpr std::int64_t kMostStoredSamples = 20000;
constexpr Duration kForever = 24h * 365;
constexpr Duration kLongestRequest = 1s;  // so that a crash loses little, and a hang is soon told from work

// The inputs with their shapes, if those are the same in every step.
std::vector<TensorInfo> common_shapes(const std::vector<protocol::Step>& steps) {
  std::vector<TensorInfo> infos = infos_of(steps.front().inputs);
  const auto same_shape = [](const Tensor& tensor, const TensorInfo& info) { return tensor.info.shape == info.shape; };
  for (const protocol::Step& step : steps) {
    if (!std::ranges::equal(step.inputs, infos, same_shape)) return {};
  }
  return infos;
}

// Those of the rounds that one request stood for, up to where the timings settled.
void add_medians(std::vector<double>& medians, const std::vector<Duration>& samples, std::int64_t rounds) {
  const std::ptrdiff_t each = (std::ssize(samples) + rounds - 1) / rounds;
  for (auto first = samples.begin(); first != samples.end() && !has_settled(medians);) {
    const auto last = first + std::min(each, samples.end() - first);
    medians.push_back(median_ns(std::vector(std::exchange(first, last), last)));
  }
}

template <class Value>
std::optional<double> median_over(const std::vector<ProcessRecord>& processes, Value value) {
  std::vector<Duration> times;
  for (const ProcessRecord& process : processes) {
    if (const std::optional<Duration> time = process.*value) times.push_back(*time);
  }
  return times.empty() ? std::nullopt : std::optional(median_ns(times));
}

}  // namespace

template <class Action>
void Contender::guarded(Action action) {
  if (!active()) return;
  try {
    action();
    session_->worker().suspend();
  } catch (const Error& error) {
    session_.reset();
    Result& result = job_->result;
    result.fail(error);
    // A model that ran on these inputs before did not fail for them.
    const bool first_run = result.fault->iteration == 1 && !result.fault->thread && processes_.size() == 1;
    if (first_run && workload_.run_failure_hint) *result.reason += workload_.run_failure_hint();
  } catch (const std::bad_alloc&) {
    session_.reset();
    job_->result.fail(out_of_memory("the tensors of " + job_->model->record.source));
  }
}

void Contender::start(Device& device, const Warmup& warmup) {
  guarded([&] {
    begin_process(device);
    const bool slow = latency_ > warmup.longest_run;
    if (!slow || options_->warmup_runs || options_->warmup_time) warm_up(device, warmup.cap);
    Worker& worker = session_->worker();
    processes_.back().memory = worker.call(protocol::ReadMemory{});
    if (processes_.size() == 1 && latency_ < warmup.longest_run / 2 && !cycles())
      warn_of_denormals(worker, latency_, job_->result);
    if (cycles()) return;                                         // which times its own writes
    if (processes_.size() > 1 && latency_ > kRound * 10) return;  // one reading of the copies must do
    const std::int64_t runs =
        latency_ > warmup.longest_run / 4 ? 0 : std::clamp<std::int64_t>(kRound / (latency_ + 1ns), 1, 9);
    const auto copies = worker.call(protocol::TimeCopies{runs});
    copies_.writes.insert(copies_.writes.end(), copies.writes.begin(), copies.writes.end());
    copies_.reads.insert(copies_.reads.end(), copies.reads.begin(), copies.reads.end());
  });
}

void Contender::begin_process(Device& device) {
  protocol::Bind bind;
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    bind.steps = workload_.steps(declared);
    return common_shapes(bind.steps);
  };
  Session& session = session_.emplace(device, *job_, SessionOptions{.shapes = shapes});
  if (bind.steps.empty()) bind.steps = workload_.steps(session.inputs());
  job_->result.inputs = infos_of(bind.steps.front().inputs);
  processes_.push_back({.load_ns = session.load_time(), .compile_ns = session.compile_time()});

  session.worker().call(bind);
  if (!cycles()) bind.steps.clear();  // they may be gigabytes, and the outputs are yet to come
  latency_ = session.worker().call(Round{.most_runs = 1, .meter_memory = true}).samples.at(0);
  processes_.back().first_run_ns = latency_;
  if (processes_.size() == 1) take_first_outputs();
  if (processes_.size() == 1 && cycles()) try_shapes(bind);
  cycle_.begin_process(bind.steps);
  shared_ = session.runtime().capabilities.share;
  if (traffic().any()) session.worker().call(protocol::OpenLanes{traffic().concurrency.value_or(1)});
}

void Contender::take_first_outputs() {
  Session& session = *session_;
  std::vector<Tensor> outputs = session.worker().call(protocol::ReadOutputs{});
  add_quantization(outputs, session.outputs());
  job_->result.outputs = infos_of(outputs);
  session.explain();
  if (workload_.first_outputs) workload_.first_outputs(std::move(outputs));
}

void Contender::try_shapes(const protocol::Bind& bind) {
  for (std::size_t step = 1; step < bind.steps.size(); ++step) {
    std::vector<Tensor> outputs;
    try {
      outputs = session_->infer(bind.steps[step].inputs);
    } catch (const Error& error) {
      if (error.ends_run()) throw;
      Fault fault = fault_of(error);
      fault.message = fmt::format(
          "the loaded model did not take the change from {} to {}: {}; --sweep loads it anew for each shape",
          workload_.cycle[step - 1], workload_.cycle[step], fault.message);
      throw WorkerError(std::move(fault));
    }
    workload_.check({static_cast<std::int64_t>(step), std::move(outputs)});
  }
  session_->worker().call(bind);
}

void Contender::warm_up(const Device& device, Duration cap) {
  const bool fixed = options_->warmup_runs || options_->warmup_time;
  const std::int64_t most_runs = options_->warmup_runs.value_or(std::numeric_limits<std::int64_t>::max());
  const Duration deadline = device.clock() + (fixed ? options_->warmup_time.value_or(kForever) : cap);
  // A far device does several rounds in one request, or it would be idle more than it works.
  const std::int64_t most_rounds = std::min<std::int64_t>(1 + device.round_trip() / kRound, 10);
  std::int64_t& runs = processes_.back().warmup_runs;
  std::vector<double> medians;
  while (runs < most_runs && (device.clock() < deadline || (!fixed && runs == 0)) && (fixed || !has_settled(medians))) {
    const std::int64_t rounds = std::clamp<std::int64_t>((deadline - device.clock()) / kRound, 1, most_rounds);
    const auto times = run({.duration = rounds * kRound,
                            .most_runs = std::min(most_runs - runs, Round::kMostRuns),
                            .rewrite_inputs = job_->result.in_force->run_consumes_inputs,
                            .meter_memory = true,
                            .cycle = cycles()});
    runs += std::ssize(times.samples);
    add_medians(medians, times.samples, rounds);
  }
  if (!fixed && medians.size() > 2 && !has_settled(medians)) ++unsettled_;
}

protocol::RoundTimes Contender::run(const Round& round) {
  if (ordered_ == 0) session_->worker().send(round);
  const auto gap = std::chrono::duration_cast<Duration>(round.rate ? 1s / *round.rate : 0s);
  const Duration planned = round.lead_in_time + std::min(round.duration, kLongestRequest) + round.pause + gap;
  protocol::RoundTimes times = session_->worker().receive<Round>(planned);
  if (times.samples.empty() && round.resume) return times;
  if (times.samples.empty()) throw protocol::malformed();
  latency_ = Duration(std::llround(median_ns(times.samples)));
  cpu_ = times.cpu;
  return times;
}

Round Contender::request_for(const Turn& turn, std::int64_t runs_done, Duration time_left) const {
  // Another worker has just had the caches. In a run of 50 ms, refilling them hardly shows.
  const bool lead_in = runs_done == 0 && latency_ < 50ms && options_->pause == 0ns && options_->warmup_runs != 0 &&
                       options_->warmup_time != 0ns;
  return {.duration = std::min(time_left, kLongestRequest),
          .most_runs = turn.runs.value_or(std::numeric_limits<std::int64_t>::max()) - runs_done,
          .lead_in = lead_in ? 1 : 0,
          .lead_in_time = lead_in ? turn.wake : 0ns,
          .pause = options_->pause,
          .cpu = turn.cpu,
          .rewrite_inputs = job_->result.in_force->run_consumes_inputs,
          .check_every = workload_.check ? std::optional(workload_.check_every) : std::nullopt,
          .cycle = cycles()};
}

void Contender::order(const Turn& turn) {
  guarded([&] {
    session_->worker().send(request_for(turn, 0, turn.time.value_or(kForever)));
    ++ordered_;
  });
}

std::int64_t Contender::take(const Turn& turn) {
  RoundRecord record{.at_ns = turn.at, .samples_ns = std::vector<Duration>()};
  turn_time_ = {};
  guarded([&] {
    const std::uint64_t printed_before = session_->worker().printed_bytes();
    if (traffic().any()) {
      serve_round(turn, record);
    } else {
      time_round(turn, record);
    }
    printed_bytes_ += session_->worker().printed_bytes() - printed_before;
  });
  if (ordered_ > 0) --ordered_;
  const std::int64_t count = record.count;
  if (count > 0) processes_.back().rounds.push_back(std::move(record));
  return count;
}

void Contender::time_round(const Turn& turn, RoundRecord& record) {
  const std::int64_t most_runs = turn.runs.value_or(std::numeric_limits<std::int64_t>::max());
  std::vector<double> medians;
  for (Duration left = turn.time.value_or(kForever); record.count < most_runs && left > 0ns;) {
    const Round round = request_for(turn, record.count, left);
    protocol::RoundTimes times = run(round);
    left -= std::ssize(times.samples) == Round::kMostRuns ? times.wall_time : round.duration;
    if (ordered_ > 0) left = 0ns;  // it was one request, and other turns have followed it
    turn_time_ += std::max(times.wall_time - round.lead_in_time, 1ns);
    if (cycles()) cycle_.add(times.shapes);
    count(times, record, medians);
  }
}

// One round however long, whose parts arrive while the lanes work on.
void Contender::serve_round(const Turn& turn, RoundRecord& record) {
  Round round = request_for(turn, 0, {});
  round.duration = turn.time.value_or(kForever);
  round.rate = traffic().rate;
  round.in_parts = true;
  std::vector<double> medians;
  do {
    protocol::RoundTimes times = run(round);
    count(times, record, medians);
    service_.add(times, record);
    round.resume = times.unfinished;
  } while (round.resume);
  turn_time_ = round.rate ? round.duration : *record.span_ns;
}

void Contender::count(protocol::RoundTimes& times, RoundRecord& record, std::vector<double>& medians) {
  cpu_time_ += times.cpu_time;
  wall_time_ += times.wall_time;
  foreign_time_ += times.foreign_time;
  if (times.samples.empty()) return;
  medians.push_back(median_ns(times.samples));
  distribution_.add(times.samples);
  double total = record.mean_ns * static_cast<double>(record.count);
  for (const Duration sample : times.samples) total += static_cast<double>(sample.count());
  record.count += std::ssize(times.samples);
  record.mean_ns = total / static_cast<double>(record.count);
  record.median_ns = nndyno::median(medians);
  if (distribution_.count() <= kMostStoredSamples) {
    record.samples_ns->insert(record.samples_ns->end(), times.samples.begin(), times.samples.end());
  }
  checked_runs_ += times.checked;
  for (protocol::StepOutputs& changed : times.changed) {
    add_quantization(changed.outputs, session_->outputs());
    workload_.check(std::move(changed));
  }
}

Duration Contender::least_round_on_lanes() const {
  const auto three_requests = std::chrono::duration_cast<Duration>(traffic().rate ? 3s / *traffic().rate : 0s);
  return std::max({traffic().rate ? 4 * kRoundOnLanes : kRoundOnLanes, 5 * latency_, three_requests});
}

Basis Contender::basis() const {
  return traffic().any() && (!traffic().rate || !service_.kept_rate()) ? Basis::throughput : Basis::latency;
}

std::int64_t Contender::memory_needed() const {
  if (!processes_.empty() && processes_.back().memory) {
    const MemoryUse& used = *processes_.back().memory;
    return used.process_bytes - used.added_bytes + used.peak_bytes;
  }
  // Until it is known: the file, the parsed weights and the packed ones.
  constexpr std::int64_t kRuntimeBytes = 100 << 20;
  return kRuntimeBytes + (2 + traffic().concurrency.value_or(1)) * job_->model->record.size_bytes.value_or(0);
}

Costs Contender::costs() const {
  Costs costs{.load_ns = *median_over(processes_, &ProcessRecord::load_ns),
              .compile_ns = *median_over(processes_, &ProcessRecord::compile_ns),
              .first_run_ns = median_over(processes_, &ProcessRecord::first_run_ns)};
  if (!copies_.writes.empty()) {
    costs.write_inputs_ns = median_ns(copies_.writes);
    costs.read_outputs_ns = median_ns(copies_.reads);
  }
  if (timed()) {
    costs.cpu_ns = static_cast<double>(cpu_time_.count()) / static_cast<double>(distribution_.count());
    costs.runs_per_second = 1e9 / distribution_.mean();
  }
  // The last process, since the first was also asked to explain itself.
  for (const ProcessRecord& process : processes_) {
    if (process.memory) costs.memory = process.memory;
  }
  return costs;
}

void Contender::finish() {
  stop();
  Result& result = job_->result;
  // The time of an accelerator that took nothing is the lie that its error is there to prevent.
  if (processes_.empty() || result.status == Status::unsupported) return;
  result.costs = costs();
  if (timed()) result.latency = latency_of(distribution_, median());
  result.processes = processes_;
  if (timed() && traffic().any()) service_.finish(result, shared_);
  if (timed() && cycles()) result.cycle = cycle_.records();
  for (ProcessRecord& process : *result.processes) {
    for (RoundRecord& round : process.rounds) {
      if (distribution_.count() > kMostStoredSamples) round.samples_ns.reset();
    }
  }
  if (2 * unsettled_ > std::ssize(processes_)) {
    result.warnings.push_back(
        {"unsettled", "it was still getting faster when warm-up reached its cap; give it longer with --warmup"});
  }
  if (printed_bytes_ > 0) {
    result.warnings.push_back(
        {"noisy_runtime",
         fmt::format("the runtime printed {} bytes during timed runs, and the time to print is in the figures",
                     printed_bytes_),
         {{"bytes", printed_bytes_}}});
  }
}

}  // namespace nndyno
