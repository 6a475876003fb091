#include "nndyno/engine/timing/generating_job.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "nndyno/core/nanoseconds.h"
#include "nndyno/core/text.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

// A rate's interval is that of its time, turned over.
Estimate rate_of(double tokens, const Estimate& time) {
  Estimate rate{tokens * 1e9 / std::max(time.value, 1.0)};
  if (time.interval) rate.interval = {tokens * 1e9 / time.interval->high, tokens * 1e9 / time.interval->low};
  return rate;
}

template <class Each, class Value>
std::vector<double> values_over(const std::vector<Each>& all, Value value) {
  std::vector<double> values;
  for (const Each& each : all) {
    if (const std::optional<double> found = value(each)) values.push_back(std::max(*found, 1.0));
  }
  return values;
}

}  // namespace

void GeneratingJob::start(const Warmup& warmup) {
  fails_at([&] {
    const auto started = std::make_shared<DecoderSession>(*device_, *job_, script_.decoder);
    session_ = started;
    DecoderSession& session = *started;
    in_place_ = session.started().in_place;
    const bool refills = !script_.history.empty() && !session.started().can_cut;
    if (refills && options_->with_energy())
      throw bad_input("its cache is filled anew for each generation, which --energy cannot leave out; use --depth 0");
    processes_.push_back(
        {.load_ns = session.load_time(), .compile_ns = session.compile_time() + session.started().time});
    first_tokens_.emplace_back();
    process_gaps_.emplace_back();
    device_->observer().progress(
        fmt::format("warming up {} on {}, in process {}", job_->result.name, job_->result.target, processes_.size()));
    session.worker().call(protocol::BeginGeneration{script_.history, script_.prompt, {}, true});
    warm_up(warmup);
    next_ = 0;
    processes_.back().memory = session.worker().call(protocol::ReadMemory{});
  });
}

// Whole generations, since some code runs only at a depth. Quick ones go on until they stop getting faster.
void GeneratingJob::warm_up(const Warmup& warmup) {
  constexpr std::int64_t kStretch = 8;
  const bool fixed = options_->warmup_runs || options_->warmup_time;
  const Duration began = device_->clock();
  const auto spent = [&] { return device_->clock() - began; };
  const Duration cap = options_->warmup_time.value_or(fixed ? Duration::max() : std::min<Duration>(warmup.cap, 1s));
  ProcessRecord& process = processes_.back();
  std::vector<double> medians;
  while (std::ssize(medians) < options_->warmup_runs.value_or(INT64_MAX) &&
         (spent() < cap || (!fixed && medians.empty())) && (fixed || !has_settled(medians))) {
    const Duration start = spent();
    std::vector<Duration> times;
    next_ = 0;
    do {
      std::ranges::copy(receive(send(kStretch, {}, true)).samples, std::back_inserter(times));
    } while (next_ != 0 && (fixed || times.size() < 2 || spent() < warmup.longest_run));
    if (!process.first_run_ns) process.first_run_ns = times.front();
    process.warmup_runs += std::ssize(times);
    medians.push_back(median_ns(std::span(times).subspan(times.size() > 1 ? 1 : 0)));
    pace_ = Duration(std::llround(medians.back()));
    generation_time_ = spent() - start + (script_.new_tokens - std::ssize(times)) * pace_ + options_->pause;
  }
  if (!fixed && medians.size() > 2 && !has_settled(medians)) ++unsettled_;
}

GeneratingJob::TokenRange GeneratingJob::send(std::int64_t most, const Turn& turn, bool warming) {
  Worker& worker = session_->worker();
  const TokenRange stretch{next_, next_ == 0 ? 1 : std::min(most, script_.new_tokens - next_)};
  if (next_ == 0)
    worker.send(protocol::BeginGeneration{script_.history, script_.prompt, script_.forced, warming, !turn.metered,
                                          warming ? 0ns : options_->pause});
  // Only where the turn ends, since another worker may then have the caches anyway.
  const bool yardstick = script_.extras.yardstick && !warming && !turn.metered && stretch.count == most;
  worker.send(protocol::TimeTokens{{.most_runs = stretch.count, .warm_up = warming, .yardstick = yardstick}, turn.cpu});
  next_ = (next_ + stretch.count) % script_.new_tokens;
  if (next_ == 0) worker.send(protocol::ReadTokens{});
  return stretch;
}

protocol::RoundTimes GeneratingJob::receive(TokenRange stretch) {
  Worker& worker = session_->worker();
  if (stretch.first == 0) worker.receive<protocol::BeginGeneration>(options_->pause);
  protocol::RoundTimes times = worker.receive<protocol::TimeTokens>();
  if (std::ssize(times.samples) != stretch.count) throw protocol::malformed();
  cpu_ = times.cpu;
  if (stretch.first + stretch.count < script_.new_tokens) return times;
  const TokenIds chosen = worker.receive<protocol::ReadTokens>();
  if (chosen_.empty()) chosen_ = chosen;
  if (script_.forced.empty()) tokens_ = chosen_;
  wavered_ |= chosen != chosen_;
  return times;
}

void GeneratingJob::order(const Turn& turn) {
  fails_at([&] {
    for (std::int64_t left = turn.runs.value(); left > 0; left -= ordered_.back().count)
      ordered_.push_back(send(left, turn, false));
  });
}

std::int64_t GeneratingJob::take(const Turn& turn) {
  std::int64_t done = 0;
  std::vector<Duration> round;
  turn_time_ = {};
  notes_ = {};
  fails_at([&] {
    while (done < turn.runs.value()) {
      if (ordered_.empty()) ordered_.push_back(send(*turn.runs - done, turn, false));
      const TokenRange stretch = ordered_.front();
      ordered_.pop_front();
      count(stretch, receive(stretch), round);
      done += stretch.count;
    }
  });
  if (round.empty()) return done;
  runs_.add(round);
  process_gaps_.back().add(round);
  const double total = in_nanoseconds(std::reduce(round.begin(), round.end()));
  add_round({turn.at, std::ssize(round), median_ns(round), total / static_cast<double>(round.size())});
  return done;
}

// Where tokens are forced, the model's own come from one more generation, which is not timed.
void GeneratingJob::stop() {
  if (session_ && tokens_.empty() && !chosen_.empty()) {
    fails_at([&] {
      Worker& worker = session_->worker();
      worker.call(protocol::BeginGeneration{script_.history, script_.prompt});
      worker.call(protocol::TimeTokens{{.most_runs = script_.new_tokens}});
      tokens_ = worker.call(protocol::ReadTokens{});
    });
  }
  session_.reset();
}

void GeneratingJob::count(TokenRange stretch, const protocol::RoundTimes& times, std::vector<Duration>& round) {
  turn_time_ += times.wall_time + (stretch.first == 0 ? options_->pause : 0ns);
  note_times(times);
  if (stretch.first == 0) first_tokens_.back().push_back(in_nanoseconds(times.samples.front()));
  if (stretch.first == 0 && script_.new_tokens > 1) return;
  notes_.add(times);
  round.insert(round.end(), times.samples.begin(), times.samples.end());
  for (std::int64_t i = 0; i < stretch.count && stretch.first > 0; ++i)
    gaps_at_[stretch.first + i].push_back(in_nanoseconds(times.samples[i]));
}

void GeneratingJob::describe(Generation& generation) const {
  const auto noted = [&](const char* key, const Estimate& estimate) {
    if (estimate.interval) generation.intervals[key] = *estimate.interval;
    return estimate.value;
  };
  Distribution firsts;
  for (const std::vector<double>& times : first_tokens_) {
    for (const double time : times) firsts.add(std::array{Duration(std::llround(time))});
  }
  const Estimate first = median_estimate(firsts, first_tokens_);
  generation.count = firsts.count();
  generation.first_token_ns = noted("first_token_ns", first);
  generation.prefill_tokens_per_s =
      noted("prefill_tokens_per_s", rate_of(static_cast<double>(script_.prompt.size()), first));
  const auto load = [](const ProcessRecord& process) { return in_nanoseconds(process.load_ns + process.compile_ns); };
  const auto peak = [](const ProcessRecord& process) {
    return process.memory ? std::optional<double>(process.memory->peak_bytes) : std::nullopt;
  };
  generation.load_time_ns = noted("load_time_ns", geometric_mean(values_over(processes_, load)));
  generation.peak_memory_bytes = noted("peak_memory_bytes", geometric_mean(values_over(processes_, peak)));
  if (gaps_at_.empty()) return;

  generation.decode_tokens_per_s = noted("decode_tokens_per_s", rate_of(1, median()));
  const auto tail = [](const Distribution& gaps) {
    return gaps.count() >= 10 ? std::optional(gaps.quantile(0.9)) : std::nullopt;
  };
  if (const auto tails = values_over(process_gaps_, tail); !tails.empty())
    generation.gap_p90_ns = noted("gap_p90_ns", geometric_mean(tails));
  for (const auto& [token, times] : gaps_at_) {
    generation.gaps_ns.push_back(nndyno::median(times));
    if (std::ranges::max(times) == runs_.max())
      generation.worst_position = generation.depth + generation.prompt_tokens + token - 1;
  }
}

void GeneratingJob::finish() {
  stop();
  Result& result = job_->result;
  if (!sound()) return;  // a run that went wrong has no figure
  const protocol::Decoder& decoder = script_.decoder;
  const std::int64_t length = std::ssize(script_.history) + std::ssize(script_.prompt) + script_.new_tokens - 1;
  Generation& generation =
      result.generation.emplace(Generation{.prompt_tokens = std::ssize(script_.prompt),
                                           .new_tokens = script_.new_tokens,
                                           .depth = std::ssize(script_.history),
                                           .cache = !decoder.cached                 ? CachePlace::none
                                                    : decoder.cache_tensors.empty() ? CachePlace::inside
                                                    : in_place_                     ? CachePlace::in_place
                                                                                    : CachePlace::fed_back,
                                           .kv_cache_bytes = cache_bytes_of(*job_, decoder, in_place_, length),
                                           .prompt = script_.prompt,
                                           .tokens = tokens_});
  if (in_place_ || decoder.rewinds) generation.capacity = decoder.capacity;
  if (const Settings& told = result.in_force->settings; told.contains("capacity"))
    generation.capacity = parse_integer(told.at("capacity"));
  describe(generation);

  for (std::size_t i = 0; i < processes_.size(); ++i) {
    if (!first_tokens_[i].empty()) processes_[i].metrics.emplace()["first_token_ns"] = nndyno::median(first_tokens_[i]);
  }
  record_processes();
  result.costs->first_run_ns.reset();
  if (!decoder.cached)
    result.warnings.push_back(
        {Doubt::no_cache, "it has no cache, so each token costs a run on all before it; export it with its past"});
  if (wavered_)
    result.warnings.push_back(
        {Doubt::unsteady_tokens, "it did not choose the same tokens each time; those of the first are shown"});
}

}  // namespace nndyno
