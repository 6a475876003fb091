#include "nndyno/result/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/metrics/box_ap.h"
#include "nndyno/result/in_force.h"
#include "nndyno/result/rounds.h"
#include "nndyno/stats/distribution.h"

namespace nndyno {
namespace {

using Reader = std::function<std::optional<double>(const Result&)>;

// A member of one of a result's optional parts.
template <class Part, class Value>
Reader member(std::optional<Part> Result::* part, Value Part::* value) {
  return
      [=](const Result& result) { return result.*part ? std::optional<double>(*(result.*part).*value) : std::nullopt; };
}

template <class Value>
Reader memory(Value MemoryUse::* value) {
  return [=](const Result& result) {
    return result.costs && result.costs->memory ? std::optional<double>(*result.costs->memory.*value) : std::nullopt;
  };
}

Reader if_settled(std::optional<double> Sustained::* value) {
  return [=](const Result& result) {
    return result.sustained && result.sustained->settled ? *result.sustained.*value : std::nullopt;
  };
}

Reader cache_median(std::vector<Duration> CacheRecord::* times) {
  return [=](const Result& result) {
    return result.cache && !(*result.cache.*times).empty() ? std::optional(median_ns(*result.cache.*times))
                                                           : std::nullopt;
  };
}

std::optional<double> median_round(const ProcessRecord& process) {
  const std::vector<double> times = round_times(process);
  return times.empty() ? std::nullopt : std::optional(median(times));
}

// Samples differ in cost, so their mean stands for them. An application can hand a CPU its own tensors, but must copy
// them to an accelerator and back.
std::optional<double> run_time(const Result& result) {
  if (!result.latency) return std::nullopt;
  return (over_several_samples(result) ? result.latency->mean_ns : result.latency->median_ns) + copy_time(result);
}

std::optional<double> load_and_compile(const ProcessRecord& process) {
  const std::chrono::duration<double, std::nano> load = process.load_ns;
  return std::max((load + process.compile_ns).count(), 1.0);
}

template <auto Member>
std::optional<double> process_memory(const ProcessRecord& process) {
  constexpr double kLeastBytes = 1e6;  // below that, a few pages more would be a large share
  const auto bytes = process.memory ? std::optional<double>(*process.memory.*Member) : std::nullopt;
  return bytes ? std::optional(std::max(*bytes, kLeastBytes)) : std::nullopt;
}

std::optional<double> in_metrics(const std::optional<std::map<std::string, double>>& metrics, const std::string& key) {
  if (!metrics || !metrics->contains(key) || std::isnan(metrics->at(key))) return std::nullopt;
  return metrics->at(key);
}

std::vector<Figure> all_figures() {
  using enum Unit;
  using enum Better;
  using enum Section;
  const auto of_latency = [](auto value) { return member(&Result::latency, value); };
  const auto of_costs = [](auto value) { return member(&Result::costs, value); };
  const auto of_throughput = [](auto value) { return member(&Result::throughput, value); };
  const auto of_energy = [](auto value) { return member(&Result::energy, value); };
  // clang-format off
  return {
      {"median_ns", nanoseconds, lower, latency, "median", "The median run.",
       "Latency.median_ns", of_latency(&Latency::median_ns), {{"low_ns", "high_ns"}}},
      {"low_ns", nanoseconds, lower, latency, "", "The median's 95% interval, from 3 processes up.",
       "Latency.low_ns", of_latency(&Latency::low_ns)},
      {"high_ns", nanoseconds, lower, latency, "", "Its other end.", "Latency.high_ns", of_latency(&Latency::high_ns)},
      {"mean_ns", nanoseconds, lower, latency, "mean", "The mean run; over several samples, each counts once.",
       "Latency.mean_ns", of_latency(&Latency::mean_ns)},
      {"stddev_ns", nanoseconds, lower, latency, "sd", "Over count - 1.",
       "Latency.stddev_ns", of_latency(&Latency::stddev_ns)},
      {"min_ns", nanoseconds, lower, latency, "min", "The shortest run.",
       "Latency.min_ns", of_latency(&Latency::min_ns)},
      {"p90_ns", nanoseconds, lower, latency, "p90", "From 100 runs up.",
       "Latency.p90_ns", of_latency(&Latency::p90_ns)},
      {"p99_ns", nanoseconds, lower, latency, "p99", "From 1,000 runs up.",
       "Latency.p99_ns", of_latency(&Latency::p99_ns)},
      {"max_ns", nanoseconds, lower, latency, "max", "The longest run.",
       "Latency.max_ns", of_latency(&Latency::max_ns)},
      {"count", count, neither, latency, "runs", "How many runs were timed.",
       "Latency.count", of_latency(&Latency::count)},

      {"load_ns", nanoseconds, lower, costs, "load", "Reading the model.", "Costs.load_ns", of_costs(&Costs::load_ns)},
      {"compile_ns", nanoseconds, lower, costs, "compile", "All else that must precede a run.",
       "Costs.compile_ns", of_costs(&Costs::compile_ns)},
      {"first_run_ns", nanoseconds, lower, costs, "first run", "A process's first run.",
       "Costs.first_run_ns", of_costs(&Costs::first_run_ns)},
      {"write_inputs_ns", nanoseconds, lower, costs, "write in", "Copying the inputs to the runtime.",
       "Costs.write_inputs_ns", of_costs(&Costs::write_inputs_ns)},
      {"read_outputs_ns", nanoseconds, lower, costs, "read out", "Copying the outputs from it.",
       "Costs.read_outputs_ns", of_costs(&Costs::read_outputs_ns)},
      {"cpu_ns", nanoseconds, lower, costs, "CPU/run", "The mean CPU time of one run, over all threads.",
       "Costs.cpu_ns", of_costs(&Costs::cpu_ns)},
      {"runs_per_second", per_second, higher, costs, "runs/s", "One over the mean, or the throughput if there is one.",
       "Costs.runs_per_second", of_costs(&Costs::runs_per_second)},
      {"added_bytes", bytes, lower, costs, "memory", "Resident memory that load, compile and warm-up added.",
       "MemoryUse.added_bytes", memory(&MemoryUse::added_bytes)},
      {"peak_bytes", bytes, lower, costs, "peak", "The most that they added at any moment, in any process.",
       "MemoryUse.peak_bytes", memory(&MemoryUse::peak_bytes)},

      {"total_ns", nanoseconds, lower, total, "total",
       "What an application pays for one run: writing the inputs, the median run (over samples, the mean), and reading the outputs.",
       "Costs.total_ns", of_costs(&Costs::total_ns)},

      {"compile_without_cache_ns", nanoseconds, lower, cache, "no cache", "Each compilation with no cache.",
       "CacheRecord.without_ns", cache_median(&CacheRecord::without_ns)},
      {"compile_saving_ns", nanoseconds, lower, cache, "saving", "Each into an empty cache.",
       "CacheRecord.saving_ns", cache_median(&CacheRecord::saving_ns)},
      {"compile_cached_ns", nanoseconds, lower, cache, "from cache", "Each from a filled one.",
       "CacheRecord.cached_ns", cache_median(&CacheRecord::cached_ns)},
      {"cache_bytes", bytes, lower, cache, "", "The size of the filled cache.",
       "CacheRecord.size_bytes", member(&Result::cache, &CacheRecord::size_bytes)},

      {"per_second", per_second, higher, throughput, "requests/s",
       "Requests served: the geometric mean, over the processes, of their rounds' count over their span.",
       "Throughput.per_second", of_throughput(&Throughput::per_second), {{"per_second_low", "per_second_high"}}},
      {"per_second_low", per_second, higher, throughput, "", "The 95% interval, from 3 processes up.",
       "Throughput.low", of_throughput(&Throughput::low)},
      {"per_second_high", per_second, higher, throughput, "", "Its other end.",
       "Throughput.high", of_throughput(&Throughput::high)},
      {"concurrency", count, neither, throughput, "concurrency", "Requests in flight; at a rate, the most.",
       "Throughput.concurrency", of_throughput(&Throughput::concurrency)},
      {"rate", per_second, neither, throughput, "", "Requests that fell due each second. The keys below come with it.",
       "Throughput.rate", of_throughput(&Throughput::rate)},
      {"service_ns", nanoseconds, lower, throughput, "", "The mean run, without the wait before it.",
       "Throughput.service_ns", of_throughput(&Throughput::service_ns)},
      {"unserved", count, lower, throughput, "",
       "Requests that fell due and were never begun; `latency` leaves them out.",
       "Throughput.unserved", of_throughput(&Throughput::unserved)},

      {"start_ns", nanoseconds, lower, sustained, "start", "The mean run as a long one begins.",
       "Sustained.start_ns", member(&Result::sustained, &Sustained::start_ns)},
      {"settled_ns", nanoseconds, lower, sustained, "settled",
       "The mean run of the last third. It is the settled speed if `settled` is true.",
       "Sustained.end_ns", if_settled(&Sustained::end_ns), {{"settled_low_ns", "settled_high_ns"}}},
      {"settled_low_ns", nanoseconds, lower, sustained, "", "Its 95% interval.",
       "Sustained.low_ns", if_settled(&Sustained::low_ns)},
      {"settled_high_ns", nanoseconds, lower, sustained, "", "Its other end.",
       "Sustained.high_ns", if_settled(&Sustained::high_ns)},
      {"fell_at_ns", nanoseconds, higher, sustained, "", "When it became clearly slower than at the start, if it did.",
       "Sustained.fell_at_ns", member(&Result::sustained, &Sustained::fell_at_ns)},

      {"items_per_second", per_second, higher, samples, "items/s",
       "Where a run takes a batch: its size times `runs_per_second`.",
       "Costs.items_per_second", of_costs(&Costs::items_per_second)},
      {"mean_low_ns", nanoseconds, lower, samples, "",
       "Over several samples: the mean's 95% interval, from 3 processes up.",
       "Latency.mean_low_ns", of_latency(&Latency::mean_low_ns)},
      {"mean_high_ns", nanoseconds, lower, samples, "", "Its other end.",
       "Latency.mean_high_ns", of_latency(&Latency::mean_high_ns)},

      {.key = "latency_ns", .unit = nanoseconds, .section = none, .read = run_time},
      {.key = "size_bytes", .unit = bytes, .section = none,
       .read = [](const Result& result) { return std::optional<double>(result.model.size_bytes); }},

      // To serve fewer requests is to be slower too.
      {.key = "time_per_request", .unit = nanoseconds, .section = none,
       .tracking = Tracking{"time per request", "faster", "slower", Quantity::time_per_request,
                            "", "", Quantity::latency, true, time_per_request}},
      {.key = "latency", .unit = nanoseconds, .section = none, .read = of_latency(&Latency::median_ns),
       .tracking = Tracking{"latency", "faster", "slower", Quantity::latency,
                            "--fail-if-slower", "latency grew by more than this, like 3%", {}, true, median_round}},
      {.key = "load_time", .unit = nanoseconds, .section = none,
       .tracking = Tracking{"load time", "faster", "slower", Quantity::load_time,
                            "--fail-if-slower-to-load", "the time to load and compile did", {}, true, load_and_compile}},
      {.key = "memory", .unit = bytes, .section = none,
       .tracking = Tracking{"peak memory", "smaller", "larger", Quantity::memory,
                            "--fail-if-more-memory", "peak memory did", {}, false, process_memory<&MemoryUse::peak_bytes>}},
      {.key = "accuracy", .unit = share, .better = higher, .section = quality,
       .tracking = Tracking{"accuracy", "better", "worse", Quantity::accuracy,
                            "--fail-if-less-accurate", "the task's main figure fell by more points than this, like 0.5%"}},

      {.key = "cold_start_ns", .unit = nanoseconds, .title = "cold start",
       .description = "Loading, compiling and the first answer, with the model out of the page cache: the median.",
       .tracking = Tracking{"cold start", "faster", "slower", Quantity::metric, "", "", Quantity::load_time, true}},

      {.key = "real_time_factor", .title = "real-time factor", .description = "The time of the runs over that of their audio."},
      {.key = "worst_chunk", .unit = share, .title = "worst chunk",
       .description = "A stream's longest run, as a share of the audio in a chunk."},
      {.key = "features_ns", .unit = nanoseconds, .description = "Making the spectrogram, for one sample."},
      {.key = "encoder_ns", .unit = nanoseconds, .description = "The encoder's run."},
      {.key = "later_tokens_ns", .unit = nanoseconds, .description = "All the decoder's tokens after the first."},
      {.key = "new_tokens", .better = neither, .description = "How many it chose for a sample."},

      {"device_bytes", bytes, lower, device, "GPU memory",
       "All that the worker holds of a GPU's memory after warm-up, where the driver tells.",
       "MemoryUse.device_bytes", memory(&MemoryUse::device_bytes), {},
       Tracking{"GPU memory", "smaller", "larger", Quantity::metric, "--fail-if-more-gpu-memory",
                "a GPU's memory grew by more than this", {}, false, process_memory<&MemoryUse::device_bytes>}},

      {"joules_per_run", joules, lower, energy, "energy/run", "Net of idle: the geometric mean over the processes.",
       "Energy.joules_per_run", of_energy(&Energy::joules_per_run), {{"joules_low", "joules_high"}},
       Tracking{"energy", "less", "more", Quantity::metric, "--fail-if-more-energy",
                "the energy of a run did", {}, true}},
      {"joules_low", joules, lower, energy, "", "The 95% interval, from 3 processes up.",
       "Energy.joules_low", of_energy(&Energy::joules_low)},
      {"joules_high", joules, lower, energy, "", "Its other end.",
       "Energy.joules_high", of_energy(&Energy::joules_high)},
      {"watts", watts, neither, energy, "power", "The mean while it worked, net of idle.",
       "Energy.watts", of_energy(&Energy::watts), {{"watts_low", "watts_high"}}},
      {"watts_low", watts, neither, energy, "", "The 95% interval, from 3 processes up.",
       "Energy.watts_low", of_energy(&Energy::watts_low)},
      {"watts_high", watts, neither, energy, "", "Its other end.", "Energy.watts_high", of_energy(&Energy::watts_high)},
      {"idle_watts", watts, neither, energy, "idle", "With the models loaded and their workers stopped.",
       "Energy.idle_watts", of_energy(&Energy::idle_watts)},
      {"energy_ratio", number, lower, energy, "",
       "Joules for each run over those of the baseline in `comparison`, from paired processes.",
       "Energy.ratio", of_energy(&Energy::ratio)},
      {"energy_ratio_low", number, lower, energy, "", "The 95% interval, from 3 processes up.",
       "Energy.ratio_low", of_energy(&Energy::ratio_low)},
      {"energy_ratio_high", number, lower, energy, "", "Its other end.",
       "Energy.ratio_high", of_energy(&Energy::ratio_high)},
  };
  // clang-format on
}

// A generation keeps its figures' intervals together, by their keys.
void add_with_interval(std::vector<Figure>& table, Figure figure) {
  const std::string key = figure.key;
  figure.interval = {key + "_low", key + "_high"};
  table.push_back(figure);
  for (const auto& [name, end] : {std::pair(key + "_low", &Bounds::low), std::pair(key + "_high", &Bounds::high)}) {
    const auto read = [key, end = end](const Result& result) {
      const bool known = result.generation && result.generation->intervals.contains(key);
      return known ? std::optional(result.generation->intervals.at(key).*end) : std::nullopt;
    };
    table.push_back(
        {.key = name, .unit = figure.unit, .better = figure.better, .section = figure.section, .read = read});
  }
}

std::vector<Figure> with_language_figures(std::vector<Figure> table) {
  using enum Unit;
  using enum Better;
  const auto figure = [](const std::string& key, Unit unit, const char* title, const char* description, auto value) {
    return Figure{key,
                  unit,
                  unit == per_second ? higher : lower,
                  Section::generation,
                  title,
                  description,
                  "Generation." + key,
                  member(&Result::generation, value)};
  };
  Figure first =
      figure("first_token_ns", nanoseconds, "first token",
             "The median time from the prompt's ids to the first token chosen.", &Generation::first_token_ns);
  first.tracking = Tracking{"first token", "faster", "slower", Quantity::metric, "", "", Quantity::latency, true};
  add_with_interval(table, first);
  add_with_interval(table, figure("prefill_tokens_per_s", per_second, "prefill/s",
                                  "The prompt's tokens over that time.", &Generation::prefill_tokens_per_s));
  add_with_interval(table, figure("decode_tokens_per_s", per_second, "decode/s",
                                  "One over the median gap between tokens.", &Generation::decode_tokens_per_s));
  add_with_interval(
      table, figure("gap_p90_ns", nanoseconds, "p90 gap",
                    "The geometric mean of each process's 90th percentile, from 10 gaps up.", &Generation::gap_p90_ns));
  add_with_interval(table,
                    figure("load_time_ns", nanoseconds, "load",
                           "Loading and compiling: the geometric mean over the processes.", &Generation::load_time_ns));
  add_with_interval(
      table, figure("peak_memory_bytes", bytes, "peak memory", "The most that loading and generating added, likewise.",
                    &Generation::peak_memory_bytes));
  table.push_back(figure("kv_cache_bytes", bytes, "", "The cache at its fullest, where the file or the runtime tells.",
                         &Generation::kv_cache_bytes));
  return table;
}

// The tasks put these in `metrics`, and their intervals in the evaluation's.
std::vector<Figure> with_quality_figures(std::vector<Figure> table) {
  using enum Unit;
  using enum Better;
  const auto add = [&](const char* key, Unit unit, Better better, bool relative = false) -> Figure& {
    return table.emplace_back(
        Figure{.key = key, .unit = unit, .better = better, .section = Section::quality, .relative = relative});
  };
  for (const char* key : {"top_1", "top_2", "top_3", "top_4", "top_5", "macro_f1", "mIoU", "pixel_accuracy"})
    add(key, share, higher);
  for (const char* key : kBoxFigures) add(key, share, higher);
  for (const char* key : {"agreement", "cosine", "neighbour_overlap"}) add(key, share, higher, true);
  add("relative_error", share, lower, true);
  for (const char* key : {"wer", "cer"}) add(key, share, lower);
  for (const char* key : {"kl", "perplexity_ratio"}) add(key, number, lower, true);
  add("perplexity", number, lower).tracking = Tracking{"perplexity"};
  return table;
}

}  // namespace

std::optional<double> Figure::of(const Result& result) const {
  const bool in_parts = section == Section::generation && result.parts;
  return read && !in_parts ? read(result) : in_metrics(result.metrics, key);
}

std::optional<double> Figure::of(const ProcessRecord& process) const {
  return tracking && tracking->of_process ? tracking->of_process(process) : in_metrics(process.metrics, key);
}

Aspect Figure::aspect() const {
  if (section == Section::quality) return Aspect::quality;
  if (section == Section::energy) return Aspect::energy;
  return key == "size_bytes" ? Aspect::file : unit == Unit::bytes ? Aspect::memory : Aspect::time;
}

std::optional<double> metric(const Result& result, const std::string& key) { return in_metrics(result.metrics, key); }

std::string share_text(double share) { return fmt::format("{:.3g}%", 100 * share); }

std::string key_of(const FigureChange& change) { return change.metric.value_or(std::string(name_of(change.of))); }

bool Figure::describes(const FigureChange& change) const { return key_of(change) == key; }

std::vector<Figure>& figure_table() {
  static std::vector<Figure> table = with_quality_figures(with_language_figures(all_figures()));
  return table;
}

const Figure& figure_named(std::string_view key) {
  const auto found = std::ranges::find(figure_table(), key, &Figure::key);
  if (found == figure_table().end()) throw bad_input("there is no figure '" + std::string(key) + "'");
  return *found;
}

std::vector<const Figure*> tracked_figures() {
  std::vector<const Figure*> tracked;
  for (const Figure& figure : figure_table()) {
    if (figure.tracking) tracked.push_back(&figure);
  }
  return tracked;
}

bool over_several_samples(const Result& result) {
  if (!result.processes) return result.samples && result.samples->used > result.samples->batch;
  return std::ranges::any_of(*result.processes,
                             [](const ProcessRecord& one) { return one.sample_mean_ns.has_value(); });
}

double copy_time(const Result& result) {
  if (!moves_tensors(result.in_force) || !result.costs || !result.costs->total_ns) return 0;
  const bool written_in_run = result.samples && result.samples->by_size;
  return (written_in_run ? 0 : result.costs->write_inputs_ns.value_or(0)) + result.costs->read_outputs_ns.value_or(0);
}

// A first axis is a batch if the outputs have it too.
std::int64_t batch_of(const Result& result) {
  if (result.samples && result.samples->batch > 1) return result.samples->batch;
  if (!result.inputs || !result.outputs || result.outputs->empty() || result.cycle) return 1;
  if (result.samples && result.samples->by_size) return 1;  // it may vary
  const auto input = std::ranges::find_if(*result.inputs, [](const TensorInfo& any) { return any.shape.size() > 1; });
  const Shape& output = result.outputs->front().shape;
  return input != result.inputs->end() && !output.empty() && output[0] == input->shape[0] ? output[0] : 1;
}

}  // namespace nndyno
