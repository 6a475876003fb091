#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/mixing/mix_trials.h"
#include "nndyno/engine/precision.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/saved_folder.h"
#include "nndyno/formats/format.h"
#include "nndyno/measure/layers/diff_dumps.h"
#include "nndyno/measure/layers/effects.h"
#include "nndyno/measure/layers/experiments.h"
#include "nndyno/measure/layers/signatures.h"
#include "nndyno/measure/layers/verdict.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;
using namespace layers;

constexpr std::int64_t kLargeModelBytes = 256 << 20;
constexpr std::size_t kBytesWorthAThread = 64 << 10;

constexpr const char* kUsage =
    "diff takes a model with --on twice, two models, or two dump folders; --filter picks from a suite";

// How the candidate's work is started, so that it goes on beside the reference's. The link to another device serves
// one thread, so there the work waits until its result is asked for.
std::launch beside_on(const Device& device) {
  return device.remote() == nullptr ? std::launch::async : std::launch::deferred;
}

// The reference's inputs decide what the samples are.
void open_both(WatchedModel& reference, WatchedModel& candidate, Samples& samples, std::launch beside) {
  reference.wake();
  candidate.wake();
  std::future<void> opened;
  std::promise<void> made;  // if the reference fails, this ends first and so ends the wait
  opened =
      std::async(beside, [&, ready = made.get_future().share()] { candidate.open(samples, [&] { ready.get(); }); });
  reference.open(samples);
  made.set_value();
  opened.get();
}

// Two live sides: first as they are, then with their layers watched, and last, if they differ, part by part.
class Diff {
 public:
  Diff(const DiffOptions& options, Device& device, WatchedModel& reference, WatchedModel& candidate)
      : options_(options),
        device_(device),
        observer_(device.observer()),
        beside_(beside_on(device)),
        reference_(reference),
        candidate_(candidate),
        comparer_(reference.side(), candidate.side(), options, filter_of(options.layers)) {}

  // With a mixer, it goes on to the layers' effects.
  void run(const Mixer* mixer) {
    watch();
    // In float32, layers that agree with all that they inherit need not be run alone.
    const bool suspect = !comparer_.exact() || !all_pass(diff_.layers) || !all_pass(diff_.outputs);
    std::optional<Culprit> culprit;
    if (suspect && reference_.editable() && candidate_.editable()) {
      culprit = experiment();
    } else {
      culprit = estimate();
    }
    if (!culprit) culprit = comparer_.find_magnifier(diff_);
    comparer_.compare_constants(reference_.constants(), candidate_.constants(), diff_);
    if (options_.extract && !diff_.extract)
      warn(Doubt::nothing_extracted, "no layer was shown to be at fault when run alone, so --extract wrote nothing");
    conclude(candidate_.job().result, std::move(diff_), std::move(culprit), comparer_);
    if (mixer == nullptr) return;
    reference_.rest();
    candidate_.rest();
    add_effects(*mixer, *reference_.job().model, std::move(their_outputs_), candidate_, options_, device_);
  }

 private:
  void warn(Doubt kind, std::string message) { candidate_.job().result.warnings.push_back({kind, std::move(message)}); }

  static std::vector<Tensors> outputs_of(WatchedModel& subject, std::size_t runs) {
    std::vector<Tensors> outputs;
    for (const SampleStep& sample : std::span(subject.samples()).first(runs)) {
      std::erase_if(outputs.emplace_back(subject.run({sample.inputs}, sample.step)),
                    [&](const auto& entry) { return !subject.side().layers[entry.first].output; });
    }
    return outputs;
  }

  // Loads both sides with their layers exposed. The candidate's load has ended once the result has been waited for.
  std::future<void> expose() {
    Part theirs{.whole = true};
    Part ours{.whole = true};
    for (const Pair& pair : comparer_.pairs()) {
      theirs.outputs.push_back(pair.reference);
      ours.outputs.push_back(pair.candidate);
    }
    // With one run of a large model, the two sides never hold its layers' memory together.
    const bool large = candidate_.job().model->record.size_bytes > kLargeModelBytes;
    if (large) candidate_.rest();
    const Feed first{reference_.samples().front().inputs};
    std::optional<Model> copy;
    if (reference_.edits_like(candidate_) && theirs.outputs == ours.outputs) copy = reference_.write(theirs, first);
    auto loading = std::async(large ? std::launch::deferred : beside_, [this, ours, copy] {
      candidate_.load(ours, {candidate_.samples().front().inputs}, copy);
    });
    reference_.load(theirs, first, copy);
    return loading;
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

  // Compares each of the candidate's tensors while the next arrives, and keeps only its outputs.
  std::pair<std::vector<LayerRecord>, Tensors> compare_layers(const Tensors& theirs, const SampleStep& sample) {
    Tensors outputs;
    const std::vector<Pair>& pairs = comparer_.pairs();
    const auto compare = [&](const Pair& pair, const Tensor* ours) {
      return comparer_.compare(pair, tensor_at(theirs, pair.reference), ours, Reach::one_layer, true);
    };
    std::vector<LayerRecord> records = mapped(pairs, [&](const Pair& pair) { return compare(pair, nullptr); });
    std::future<void> comparing;
    candidate_.run({sample.inputs}, sample.step, [&](std::size_t layer, Tensor tensor) {
      const auto pair = std::ranges::lower_bound(pairs, layer, {}, &Pair::candidate);
      if (pair == pairs.end() || pair->candidate != layer) return;
      if (pair->is_output) outputs[layer] = tensor;
      const auto how = tensor.data.size() > kBytesWorthAThread ? std::launch::async : std::launch::deferred;
      auto next = std::async(
          how, [&, pair, ours = std::move(tensor)] { records[pair - pairs.begin()] = compare(*pair, &ours); });
      if (comparing.valid()) comparing.get();
      comparing = std::move(next);
    });
    if (comparing.valid()) comparing.get();
    return {std::move(records), std::move(outputs)};
  }

  // Keeps the run in which the sides differ most, with the steps that led to it.
  void watch() {
    // With --max-error the verdict rests on the outputs alone, so a few runs will do for the layers.
    const std::size_t runs = std::min(reference_.samples().size(), options_.max_error ? MixErrors::kFew : SIZE_MAX);
    auto running = std::async(beside_, [&] { return outputs_of(candidate_, runs); });
    their_outputs_ = outputs_of(reference_, reference_.samples().size());
    const std::vector<Tensors> our_outputs = running.get();
    observer_.progress("watching the layers");
    std::future<void> exposed = expose();
    std::vector<Feed> since_worst;
    for (std::size_t i = 0; i < runs; ++i) {
      const SampleStep& sample = reference_.samples()[i];
      if (sample.step == 0) since_worst.clear();
      Feed& theirs = since_worst.emplace_back(sample.inputs);
      theirs.layers = reference_.run(theirs, sample.step);
      if (i + 1 == runs) reference_.rest();
      if (i == 0) exposed.get();
      auto [layers, ours] = compare_layers(theirs.layers, candidate_.samples()[i]);
      LayerDiff diff{.runs = static_cast<std::int64_t>(runs),
                     .input = sample.input,
                     .step = sample.step,
                     .outputs = compare_outputs(their_outputs_[i], our_outputs[i]),
                     .layers = std::move(layers)};
      if (i > 0 && badness(diff) <= badness(diff_)) continue;
      agree_when_watched_ = all_pass(compare_outputs(theirs.layers, ours));
      diff.changed_by_watching = changed_by_watching(their_outputs_[i], theirs.layers, reference_.side()) ||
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
      inputs.push_back(candidate_.samples()[i].inputs);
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
      warn(Doubt::not_isolated, fmt::format("a part of the model could not run alone: {}", error.what()));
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
      warn(Doubt::not_reproduced, "the extracted model does not show the fault in one run by itself");
  }

  const DiffOptions& options_;
  Device& device_;
  const Observer& observer_;
  const std::launch beside_;
  WatchedModel& reference_;
  WatchedModel& candidate_;
  const LayerComparer comparer_;

  std::vector<Tensors> their_outputs_;
  LayerDiff diff_;
  std::vector<Feed> steps_;
  std::size_t worst_sample_ = 0;
  bool agree_when_watched_ = true;
  Span span_;
};

bool wants_effects(const DiffOptions& options) { return options.rank_by_effect || options.max_error; }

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
  const auto mixer = wants_effects(options) ? open_mixer(*reference_job.model, *candidate_job.model) : nullptr;
  WatchedModel reference(device, reference_job);
  WatchedModel candidate(device, candidate_job);
  Samples samples(options, sources.test_of(reference_job), false, device);
  if (options.most_samples) samples.shuffle();
  samples.suit(declared_inputs(candidate_job));
  try {
    device.observer().progress("running both sides");
    open_both(reference, candidate, samples, beside_on(device));
    Diff(options, device, reference, candidate).run(mixer.get());
  } catch (const Error& error) {
    (reference.failed() ? reference_job : candidate_job).result.fail(error);
  }
  if (samples.generated() && reference.side().quantized != candidate.side().quantized &&
      (mixer || !options.bounds.empty() || candidate_job.result.status == Status::wrong_output)) {
    candidate_job.result.warnings.push_back({Doubt::generated_inputs,
                                             "the inputs were generated, and a quantised model clips what its "
                                             "calibration never saw; give real ones with --input"});
  }
}

// Of a comparison that failed: whether the runtimes' own precision is the cause.
bool agrees_in_float32(DiffOptions options, const Sources& sources, Device& device, const Job& reference,
                       const Job& candidate) {
  if (candidate.result.status != Status::wrong_output || !candidate.result.reason || wants_effects(options) ||
      (!lowered_unasked(reference) && !lowered_unasked(candidate)))
    return false;
  if (reference.target.fp16 || candidate.target.fp16) return false;  // the user asked for that rounding
  options.extract.reset();
  Job theirs = in_float32(reference);
  Job ours = in_float32(candidate);
  compare_jobs(options, sources, device, theirs, ours);
  return theirs.runnable() && ours.runnable();
}

Document diff_on_one(const DiffOptions& options) {
  Device device(options.device);
  Document document = begin_document("diff", device, options.device);
  record_options(document, options);
  const Sources sources(options, device);
  std::vector<Job> jobs = two_jobs(options, sources.models, device);
  if (options.extract) check_extract(*options.extract, jobs[1]);
  if (options.save) check_saved_folder(*options.save, sources.models);
  if (jobs[0].runnable() && jobs[1].runnable()) {
    DiffOptions own = options;
    const auto compared = compare_each_signature(jobs[0], jobs[1], device, [&](Job& reference, Job& candidate) {
      compare_jobs(own, sources, device, reference, candidate);
      if (agrees_in_float32(own, sources, device, reference, candidate))
        *candidate.result.reason += fp32_advice({&reference, &candidate});
      if (candidate.result.diff && candidate.result.diff->extract) own.extract.reset();
    });
    if (compared.size() > 1) document.settings["signatures"] = join(compared);
  }
  if (jobs[1].runnable() && !jobs[1].result.diff)
    jobs[1].result.end_as(Status::skipped, "there is no reference to compare it with");
  finish_document(document, jobs, device);
  judge_diff(document, options);
  return document;
}

}  // namespace

Document diff(const DiffOptions& given) {
  DiffOptions options = given;
  if (options.most_samples) {
    options.input_index = 0;
    options.input_count = *options.most_samples;
  }
  check_options(options);
  check_bounds(options);
  require(options.max_error.value_or(1) > 0, "--max-error must be more than 0");
  require(!options.save || options.max_error, "--save writes the model that --max-error finds; give that too");
  if (compares_dumps(options)) {
    require(!wants_effects(options), "--rank-by-effect and --max-error need models; dumps cannot be run");
    Document document = diff_dumps(options);
    judge_diff(document, options);
    return document;
  }
  const AdapterFormats adapter_formats(options.targets, options.device);
  const auto folders = std::ranges::count_if(options.models, [&](const std::string& name) {
    return fs::is_directory(name) && !suites::is_suite(name) && !adapter_formats.cover(name);
  });
  for (const std::string& name : options.models) {
    if (folders > 0 && !fs::exists(name)) throw bad_input(name + " does not exist");
  }
  if (folders > 0) throw bad_input(kUsage);
  require_one_device(options.device, options.extract.has_value(), "--extract");
  require_one_device(options.device, options.save.has_value(), "--save");
  return on_each_device(options, diff_on_one);
}

}  // namespace nndyno
