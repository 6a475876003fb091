#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "nndyno/engine/timing/modes/mode.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

// The runs of one sample.
class SampleTally {
 public:
  void add(Duration time, std::minstd_rand& random) {
    constexpr std::size_t kMostKept = 101;
    total_ += time;
    ++count_;
    const std::size_t place = kept_.size() < kMostKept ? kept_.size() : random() % ++seen_in_process_;
    if (kept_.size() < kMostKept) kept_.resize(seen_in_process_ = place + 1);
    if (place < kept_.size()) kept_[place] = time;
  }

  void begin_process() { kept_.clear(); }
  std::optional<double> process_median() const {
    return kept_.empty() ? std::nullopt : std::optional(median_ns(kept_));
  }
  std::optional<double> mean() const {
    return count_ == 0 ? std::nullopt
                       : std::optional(static_cast<double>(total_.count()) / static_cast<double>(count_));
  }

 private:
  Duration total_{};
  std::int64_t count_ = 0;
  std::vector<Duration> kept_;  // a random part of this process's runs
  std::size_t seen_in_process_ = 0;
};

double mean_over(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// Goes through the user's samples. They differ in cost, so a process stands for the mean over them, and the median only
// guards each one against a stall.
class SampleTiming final : public TimingMode {
 public:
  explicit SampleTiming(SampleTimingOptions options) : options_(std::move(options)) {}

  void note_steps(const std::vector<protocol::Step>& steps) override {
    if (!tallies_.empty()) return;
    tallies_.resize(options_.audio->streamed ? 1 : steps.size());
    std::set<std::vector<Shape>> seen;
    for (const protocol::Step& step : std::span(steps).first(tallies_.size())) {
      std::vector<Shape> shapes;
      shapes.reserve(step.inputs.size());
      for (const Tensor& input : step.inputs) shapes.push_back(input.info.shape);
      if (seen.insert(shapes).second) new_shapes_.push_back(std::ssize(shapes_));
      shapes_.push_back(std::move(shapes));
    }
  }

  void begin_process(Session& session, const protocol::Bind& /*bind*/) override {
    runs_.begin_process();
    if (!several()) return;
    if (means_.empty() && options_.later_outputs) give_later_outputs(session);
    close_process();
    means_.emplace_back();
    medians_.emplace_back();
    for (SampleTally& tally : tallies_) tally.begin_process();
  }

  // A runtime may compile kernels the first time that it meets a shape.
  std::int64_t warm_up(Worker& worker, Duration most) const override {
    Duration spent{};
    std::size_t runs = 0;
    for (; runs + 1 < new_shapes_.size() && spent < most; ++runs) spent += run_once(worker, new_shapes_[runs + 1]);
    return static_cast<std::int64_t>(runs);
  }

  // Some runtimes plan for a new shape when it is written and some when it is run, so both are then on the clock.
  void send(Worker& worker, const protocol::Round& round, std::optional<std::int32_t> cpu) const override {
    protocol::TimeSequential request{
        .round = round, .with_writes = shapes_vary(), .counted_output = options_.audio->output};
    if (!round.warm_up)
      std::tie(request.pause, request.cpu, request.check_every) = std::tie(options_.pause, cpu, options_.check_every);
    worker.send(request);
  }

  void add(const protocol::RoundTimes& times, RoundRecord& record) override {
    runs_.add(times, *options_.audio, tallies_.size());
    if (!several()) return;
    const std::size_t first = static_cast<std::uint64_t>(times.first_step) % tallies_.size();
    if (!record.first_sample) record.first_sample = first;
    for (std::size_t i = 0; i < times.samples.size(); ++i)
      tallies_[(first + i) % tallies_.size()].add(times.samples[i], random_);
  }

  RoundMedians process_times() const override {
    RoundMedians times = means_;
    if (const std::vector<double> last = process_medians(); !last.empty()) times.back() = {mean_over(last)};
    return times;
  }

  void finish(Result& result) const override {
    runs_.finish(result);
    if (!several()) return;
    std::vector<double> means;
    const RoundMedians times = process_times();
    for (std::size_t i = 0; i < times.size(); ++i) {
      if (!times[i].empty()) means.push_back(*((*result.processes)[i].sample_mean_ns = times[i].front()));
    }
    RoundMedians medians = medians_;
    if (const std::vector<double> last = process_medians(); !last.empty()) medians.back() = {median(last)};
    std::vector<double> typical;
    for (const auto& one : medians) typical.insert(typical.end(), one.begin(), one.end());

    std::vector<double> each;
    for (const SampleTally& tally : tallies_) {
      if (tally.mean()) each.push_back(*tally.mean());
    }
    Latency& latency = *result.latency;
    latency.mean_ns = mean_over(each);
    result.costs->runs_per_second = 1e9 / latency.mean_ns;
    if (const auto bounds = interval_around(latency.mean_ns, means))
      std::tie(latency.mean_low_ns, latency.mean_high_ns) = std::tie(bounds->low, bounds->high);
    if (const auto bounds = interval_around(latency.median_ns, typical))
      std::tie(latency.low_ns, latency.high_ns) = std::tie(bounds->low, bounds->high);
    if (!result.samples)
      result.samples =
          SampleRecord{.kind = SampleKind::arrays, .count = std::ssize(tallies_), .used = std::ssize(tallies_)};
    result.samples->used = std::min(result.samples->used, std::ssize(each) * result.samples->batch);
    add_sizes(result);
    if (!shapes_vary() || each.size() == tallies_.size()) return;
    result.warnings.push_back(
        {Doubt::untimed_samples, fmt::format("only {} of {} samples of unlike sizes were timed, and the mean and its "
                                             "interval know nothing of the rest; raise --max-time or --iterations",
                                             each.size(), tallies_.size())});
  }

  bool shapes_vary() const override { return new_shapes_.size() > 1; }
  Duration gap() const override { return options_.pause; }
  SampleSet samples() const override { return {std::ssize(tallies_), options_.all_despite_duration}; }

 private:
  bool several() const { return tallies_.size() > 1; }

  static Duration run_once(Worker& worker, std::int64_t step) {
    return worker.call(protocol::TimeSequential{{.most_runs = 1, .warm_up = true, .first_step = step}}).samples.at(0);
  }

  void give_later_outputs(Session& session) const {
    for (std::int64_t step = 1; step < std::ssize(tallies_); ++step) {
      run_once(session.worker(), step);
      std::vector<Tensor> outputs = session.worker().call(protocol::ReadOutputs{});
      add_quantization(outputs, session.outputs());
      if (!options_.later_outputs({step, std::move(outputs)})) return;
    }
  }

  std::vector<double> process_medians() const {
    std::vector<double> medians;
    for (const SampleTally& tally : tallies_) {
      if (const auto time = tally.process_median()) medians.push_back(std::max(*time, 1.0));
    }
    return medians;
  }

  void close_process() {
    const std::vector<double> last = process_medians();
    if (last.empty()) return;
    means_.back() = {mean_over(last)};
    medians_.back() = {median(last)};
  }

  // By the first input whose shape varies, in groups of about as many samples each.
  void add_sizes(Result& result) const {
    constexpr std::size_t kGroups = 6;
    if (new_shapes_.size() == 1) return;
    const std::size_t input = std::ranges::mismatch(shapes_[0], shapes_[new_shapes_[1]]).in1 - shapes_[0].begin();
    std::vector<std::pair<std::int64_t, double>> times;
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      if (tallies_[i].mean()) times.emplace_back(element_count(shapes_[i].at(input)), *tallies_[i].mean());
    }
    std::ranges::sort(times);
    result.samples->size_of = result.inputs->at(input).name;
    std::vector<SizeLatency>& groups = result.samples->by_size.emplace();
    for (std::size_t i = 0; i < times.size(); ++i) {
      const auto [size, time] = times[i];
      if (groups.empty() || (size != groups.back().most && i * kGroups >= groups.size() * times.size()))
        groups.push_back({size});
      SizeLatency& group = groups.back();
      group.most = size;
      group.mean_ns += (time - group.mean_ns) / static_cast<double>(++group.samples);
    }
  }

  SampleTimingOptions options_;
  std::vector<SampleTally> tallies_;
  RunTally runs_;
  std::vector<std::vector<Shape>> shapes_;
  std::vector<std::int64_t> new_shapes_;  // the first step that has each
  RoundMedians means_;                    // of the processes that have ended
  RoundMedians medians_;
  std::minstd_rand random_{1};  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed): the same on every run
};

}  // namespace

std::unique_ptr<TimingMode> sample_timing(SampleTimingOptions options) {
  return std::make_unique<SampleTiming>(std::move(options));
}

}  // namespace nndyno
