#include <fmt/format.h>

#include <algorithm>

#include "nndyno/engine/each_device.h"
#include "nndyno/engine/record.h"
#include "nndyno/formats/format.h"
#include "nndyno/measure/layers/diff_dumps.h"
#include "nndyno/measure/layers/experiments.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;
using namespace layers;

// Nothing is timed here, and loading a model is mostly page faults. So workers use huge pages, and keep what they free.
constexpr const char* kFewPageFaults =
    "glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=33000000:glibc.malloc.trim_threshold=2000000000:"
    "glibc.malloc.top_pad=16000000";

constexpr const char* kUsage =
    "diff takes a model with --on twice, two models, or two dump folders; --filter picks from a suite";

// Two live sides: first as they are, then with their layers watched, and last, if they differ, part by part.
class Diff {
 public:
  Diff(const DiffOptions& options, Device& device, WatchedModel& reference, WatchedModel& candidate)
      : options_(options),
        observer_(device.observer()),
        reference_(reference),
        candidate_(candidate),
        comparer_(reference.side(), candidate.side(), options, filter_of(options.layers)) {}

  void run() {
    watch();
    // In float32, layers that agree with all that they inherit need not be run alone.
    const bool suspect = !comparer_.exact() || !all_pass(diff_.layers) || !all_pass(diff_.outputs);
    std::optional<Culprit> culprit;
    if (suspect && reference_.editable() && candidate_.editable()) {
      culprit = experiment();
    } else {
      culprit = estimate();
    }
    if (options_.extract && !diff_.extract)
      warn("nothing_extracted", "no layer was shown to be at fault, so --extract wrote nothing");
    conclude(candidate_.job().result, std::move(diff_), std::move(culprit), comparer_);
  }

 private:
  void warn(std::string code, std::string message) {
    candidate_.job().result.warnings.push_back({std::move(code), std::move(message)});
  }

  static std::vector<Tensors> outputs_of(WatchedModel& subject) {
    std::vector<Tensors> outputs;
    for (const SampleStep& sample : subject.samples()) {
      std::erase_if(outputs.emplace_back(subject.run({sample.tensors}, sample.step)),
                    [&](const auto& entry) { return !subject.side().layers[entry.first].output; });
    }
    subject.rest();
    return outputs;
  }

  void expose(WatchedModel& subject, std::size_t Pair::* layer) const {
    Part part{.whole = true};
    for (const Pair& pair : comparer_.pairs()) part.outputs.push_back(pair.*layer);
    subject.load(part, {subject.samples().front().tensors});
  }

  std::vector<LayerRecord> compare_outputs(const Tensors& theirs, const Tensors& ours) const {
    std::vector<LayerRecord> records;
    for (const Pair& pair : comparer_.pairs()) {
      if (!pair.is_output) continue;
      records.push_back(comparer_.compare(pair, tensor_at(theirs, pair.reference), tensor_at(ours, pair.candidate),
                                          Reach::many_layers));
    }
    return records;
  }

  // Compares each of the candidate's tensors as it arrives, and keeps only its outputs.
  std::pair<std::vector<LayerRecord>, Tensors> compare_layers(const Tensors& theirs, const SampleStep& sample) {
    std::vector<LayerRecord> records;
    Tensors outputs;
    const std::vector<Pair>& pairs = comparer_.pairs();
    const auto compare = [&](const Pair& pair, const Tensor* ours) {
      return comparer_.compare(pair, tensor_at(theirs, pair.reference), ours, Reach::one_layer, true);
    };
    records.reserve(pairs.size());
    for (const Pair& pair : pairs) records.push_back(compare(pair, nullptr));
    candidate_.run({sample.tensors}, sample.step, [&](std::size_t layer, Tensor tensor) {
      const auto pair = std::ranges::lower_bound(pairs, layer, {}, &Pair::candidate);
      if (pair == pairs.end() || pair->candidate != layer) return;
      records[pair - pairs.begin()] = compare(*pair, &tensor);
      if (pair->is_output) outputs[layer] = std::move(tensor);
    });
    return {std::move(records), std::move(outputs)};
  }

  // Keeps the run in which the sides differ most, with the steps that led to it.
  void watch() {
    const std::vector<Tensors> their_outputs = outputs_of(reference_);
    const std::vector<Tensors> our_outputs = outputs_of(candidate_);
    observer_.progress("watching the layers");
    expose(reference_, &Pair::reference);
    std::vector<Feed> since_worst;
    for (std::size_t i = 0; i < their_outputs.size(); ++i) {
      const SampleStep& sample = reference_.samples()[i];
      if (sample.step == 0) since_worst.clear();
      Feed& theirs = since_worst.emplace_back(sample.tensors);
      theirs.layers = reference_.run(theirs, sample.step);
      if (i + 1 == their_outputs.size()) reference_.rest();  // with one run, the two never hold memory together
      if (i == 0) expose(candidate_, &Pair::candidate);
      auto [layers, ours] = compare_layers(theirs.layers, candidate_.samples()[i]);
      LayerDiff diff{.runs = std::ssize(their_outputs),
                     .input = sample.input,
                     .step = sample.step,
                     .outputs = compare_outputs(their_outputs[i], our_outputs[i]),
                     .layers = std::move(layers)};
      if (i > 0 && badness(diff) <= badness(diff_)) continue;
      agree_when_watched_ = all_pass(compare_outputs(theirs.layers, ours));
      diff.changed_by_watching = changed_by_watching(their_outputs[i], theirs.layers, reference_.side()) ||
                                 changed_by_watching(our_outputs[i], ours, candidate_.side());
      if (diff.input != diff_.input) steps_.clear();
      std::ranges::move(std::exchange(since_worst, {}), std::back_inserter(steps_));
      diff_ = std::move(diff);
      worst_sample_ = i;
    }
  }

  std::optional<Culprit> estimate() {
    comparer_.estimate_faults(diff_.layers);
    return rank_layers(diff_, Evidence::estimated);
  }

  std::optional<Culprit> experiment() {
    std::vector<std::vector<Tensor>> inputs;
    for (std::size_t i = worst_sample_ + 1 - steps_.size(); i <= worst_sample_; ++i)
      inputs.push_back(candidate_.samples()[i].tensors);
    Experiments experiments(reference_, candidate_, comparer_, diff_.layers, std::move(steps_), inputs);
    std::optional<Culprit> culprit;
    try {
      observer_.progress("running each layer alone");
      experiments.isolate(diff_.layers);
      culprit = rank_layers(diff_, Evidence::isolated);
      span_ = {static_cast<std::size_t>(diff_.ranking.front()), static_cast<std::size_t>(diff_.ranking.front())};
      // Where rounding adds up, any long span goes wrong, and bisection would name an innocent.
      if (!culprit && !all_pass(diff_.outputs) && (agree_when_watched_ || comparer_.exact()))
        culprit = bisect(experiments);
    } catch (const Error& error) {
      if (error.ends_run()) throw;
      warn("not_isolated", fmt::format("a part of the model could not run alone: {}", error.what()));
      return estimate();
    }
    if (culprit && options_.extract) extract(experiments);
    return culprit;
  }

  std::optional<Culprit> bisect(Experiments& experiments) {
    observer_.progress("bisecting");
    const std::optional<Finding> found = experiments.bisect();
    if (!found) return std::nullopt;
    span_ = found->span;
    diff_.layers[span_.last].at_fault = true;
    std::optional<Culprit> culprit = rank_layers(diff_, Evidence::bisected);
    culprit->error = found->record.mismatch ? std::nullopt : std::optional(found->record.total);
    for (const std::size_t pair : found->members) {
      if (pair != span_.last) culprit->together_with.push_back(diff_.layers[pair].node);
    }
    return culprit;
  }

  void extract(Experiments& experiments) {
    diff_.extract = experiments.extract(span_, *options_.extract);
    if (!diff_.extract->reproduces)
      warn("not_reproduced", "the extracted model does not show the fault in one run by itself");
  }

  const DiffOptions& options_;
  const Observer& observer_;
  WatchedModel& reference_;
  WatchedModel& candidate_;
  const LayerComparer comparer_;

  LayerDiff diff_;
  std::vector<Feed> steps_;
  std::size_t worst_sample_ = 0;
  bool agree_when_watched_ = true;
  Span span_;
};

std::vector<Job> two_jobs(const DiffOptions& options, const std::vector<ModelPtr>& models, Device& device) {
  const std::size_t targets = options.targets.size();
  if (models.size() > 2 || targets > 2 || (models.size() == 1 && targets < 2)) throw bad_input(kUsage);
  std::vector<Job> jobs;
  for (std::size_t side = 0; side < 2; ++side) {
    std::vector<Target> target;
    if (!options.targets.empty()) target = {side == 0 ? options.targets.front() : options.targets.back()};
    std::vector<Job> planned = plan_jobs({side == 0 ? models.front() : models.back()}, target, device);
    if (planned.size() != 1) throw bad_input("diff takes one target for each side, so --on cannot be `all`");
    jobs.push_back(std::move(planned.front()));
  }
  return jobs;
}

void check_extract(const Path& file, const Job& candidate) {
  const ModelFormat format = candidate.model->summary.format;
  if (candidate.runnable() && !format_of(format).standalone_cuts) {
    throw bad_input("--extract works on ONNX and TFLite models");
  }
  check_writable(file);
  for (const Path& path : {file, data_folder_of(file)}) {
    if (fs::exists(fs::symlink_status(path)))
      throw bad_input("--extract would overwrite " + path.string() + "; remove it, or name another file");
  }
}

void compare_jobs(const DiffOptions& options, const Sources& sources, Device& device, Job& reference_job,
                  Job& candidate_job) {
  WatchedModel reference(device, reference_job);
  WatchedModel candidate(device, candidate_job);
  Samples samples(options, sources.test_of(reference_job), false);
  samples.suit(candidate_job.model->summary);
  try {
    device.observer().progress("running both sides");
    reference.open(samples);
    candidate.open(samples);
    Diff(options, device, reference, candidate).run();
  } catch (const Error& error) {
    (reference.failed() ? reference_job : candidate_job).result.fail(error);
  }
  if (samples.generated() && reference.side().quantized != candidate.side().quantized &&
      candidate_job.result.status == Status::wrong_output) {
    candidate_job.result.warnings.push_back({"generated_inputs",
                                             "the inputs were generated, and a quantised model clips what its "
                                             "calibration never saw; give real ones with --input"});
  }
}

Document diff_on_one(const DiffOptions& options) {
  DeviceOptions device_options = options.device;
  device_options.environment.try_emplace("GLIBC_TUNABLES", kFewPageFaults);
  Device device(device_options);
  Document document = begin_document("diff", device, options.device);
  record_options(document, options);
  const Sources sources(options, device);
  std::vector<Job> jobs = two_jobs(options, sources.models, device);
  if (options.extract) check_extract(*options.extract, jobs[1]);
  if (jobs[0].runnable() && jobs[1].runnable()) compare_jobs(options, sources, device, jobs[0], jobs[1]);
  if (jobs[1].runnable() && !jobs[1].result.diff) {
    jobs[1].result.status = Status::skipped;
    jobs[1].result.reason = "there is no reference to compare it with";
  }
  finish_document(document, jobs, device);
  return document;
}

}  // namespace

Document diff(const DiffOptions& options) {
  check_options(options);
  if (compares_dumps(options)) return diff_dumps(options);
  const Claims claims(options.targets, options.device);
  const auto folders = std::ranges::count_if(options.models, [&](const std::string& name) {
    return fs::is_directory(name) && !suites::is_suite(name) && !claims.cover(name);
  });
  for (const std::string& name : options.models) {
    if (folders > 0 && !fs::exists(name)) throw bad_input(name + " does not exist");
  }
  if (folders > 0) throw bad_input(kUsage);
  require_one_device(options.device, options.extract.has_value(), "--extract");
  return on_each_device(options, diff_on_one);
}

}  // namespace nndyno
