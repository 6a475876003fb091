#include <fmt/format.h>

#include "nndyno/core/duration.h"
#include "nndyno/core/nanoseconds.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/language/language_job.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/saved_folder.h"
#include "nndyno/engine/timing/generations.h"
#include "nndyno/engine/timing/options.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/eval/verdicts.h"
#include "nndyno/measure/tune/parts.h"
#include "nndyno/measure/tune/save.h"
#include "nndyno/measure/tune/standings.h"
#include "nndyno/measure/tune/variants.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/in_force.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

bool has_cache(const Model& model) try {
  return model.summary.format == ModelFormat::gguf ||
         (!model.error && convention_of(model, model.summary.signatures).decoder.cached);
} catch (const Error&) {
  return false;  // it is a model of another kind
}

// With each file once. A candidate may fail, but a file that cannot be read is the user's slip.
std::vector<ModelPtr> distinct(std::vector<ModelPtr> found) {
  std::vector<ModelPtr> models;
  for (ModelPtr& model : found) {
    if (model->error) throw Error(*model->error);
    const auto same = [&](const ModelPtr& other) {
      return std::filesystem::equivalent(other->path, model->path) && other->record.sha256 == model->record.sha256;
    };
    if (std::ranges::none_of(models, same)) models.push_back(std::move(model));
  }
  return models;
}

std::vector<ModelPtr> models_to_tune(TuneOptions& options, Device& device) {
  if (std::vector<ModelPtr> wholes = whole_variants(options.eval, device); !wholes.empty()) {
    options.eval.task = "transcribe";
    return distinct(std::move(wholes));
  }
  const std::vector<std::string> sources = variants_in(options.eval.models, device);
  const AdapterFormats adapter_formats(options.eval.targets, device);
  std::vector<ModelPtr> models = find_models(sources, device, adapter_formats);
  if (options.goal == Goal::decode || task_kind(options.eval.task).decodes || has_cache(*models.front())) {
    require(options.eval.task == TuneOptions().eval.task || task_kind(options.eval.task).decodes,
            "a language model's task is lm");
    options.eval.task = "lm";
    models = find_decoders(sources, device, adapter_formats);
  }
  return distinct(std::move(models));
}

void settle(TuneOptions& options, int cores) {
  constexpr double kUsualLimit = 0.01;
  EvalOptions& eval = options.eval;
  const bool language = task_kind(eval.task).decodes;
  const Goal usual = options.sustain ? Goal::sustained : language ? Goal::decode : Goal::latency;
  const Goal goal = options.goal.emplace(options.goal.value_or(usual));
  require(!options.sustain || goal == Goal::sustained, "--sustain needs --goal sustained");
  if (goal == Goal::sustained) check_timing({.sustain = options.sustain.emplace(options.sustain.value_or(5min))});
  require(!language || (goal != Goal::latency && goal != Goal::throughput && goal != Goal::sustained),
          "a language model's --goal is decode, first_answer, memory or energy");
  require(!language || !eval.inputs.files.empty(),
          "a language model's quality is measured on text; give some with --input");
  require(language || (!options.prompt_tokens && !options.new_tokens && !options.capacity),
          "--capacity, --prompt-tokens and --new-tokens are for a language model");
  require(options.new_tokens.value_or(2) >= 2, "--new-tokens must be at least 2");
  check_lengths(options.new_tokens.value_or(2), options.capacity);
  require(options.prompt_tokens.value_or(1) >= 1 && options.prompt_tokens.value_or(1) <= kMostTokens,
          fmt::format("--prompt-tokens takes numbers from 1 to {}", kMostTokens));
  require(!options.concurrency || goal == Goal::throughput, "--concurrency needs --goal throughput");
  require(!options.energy_source || goal == Goal::energy, "--energy-source needs --goal energy");
  if (goal == Goal::throughput) check_traffic({options.concurrency.emplace(options.concurrency.value_or(cores))}, {});

  const Limits limits = limits_of(limit_flags_of(options));
  check_measured(limits, "this search", [&](const Figure& figure) {
    const Aspect aspect = figure.aspect();
    return aspect == Aspect::quality ? task_measures(eval.task, figure)
                                     : aspect != Aspect::energy || goal == Goal::energy;
  });
  if (std::ranges::none_of(limits, &Limit::on_quality)) {
    const bool by_error = !language && task_kind(eval.task).against_first;
    (by_error ? eval.max_error : eval.max_drop) = kUsualLimit;
  }
  eval = settled_options(eval, true);
}

// The first check of quality would find them too, but only after the candidates have been timed.
void refuse_gaps(const EvalOptions& options, std::vector<Job>& jobs, Device& device) {
  const TaskKind& kind = task_kind(options.task);
  const std::string gaps = kind.decodes ? "" : kind.make({options, jobs, device})->known_gaps();
  require(gaps.empty(),
          "no limit on quality can be kept while samples are left out; mend these, or remove them from "
          "the samples and from any truth: " +
              gaps);
}

void record_search(Document& document, const TuneOptions& options) {
  record_options(document, options.eval);
  record_limits(document.settings, limit_flags_of(options.eval));
  for (const auto& [key, count] : {std::pair("concurrency", options.concurrency),
                                   {"prompt_tokens", options.prompt_tokens},
                                   {"new_tokens", options.new_tokens},
                                   {"capacity", options.capacity}}) {
    if (count) document.settings[key] = std::to_string(*count);
  }
  if (options.max_time) document.settings["max_time"] = duration_text(*options.max_time);
  if (options.sustain) document.settings["sustain_ns"] = std::to_string(options.sustain->count());
  document.search = {.goal = *options.goal};
  for (const Limit& limit : limits_of(limit_flags_of(options))) document.search->limits.push_back(limit.text);
}

void warn_of_gaps(Document& document, const Candidate& reference, const TuneOptions& options) {
  const auto& samples = reference.job.result.samples;
  if (samples && samples->kind == SampleKind::generated)
    document.warnings.push_back({Doubt::generated_inputs,
                                 "time and quality were measured on one generated input, which says little of what "
                                 "rounding costs on real ones; give yours with --input"});

  const Duration elapsed = document.stop->elapsed_ns;
  if (options.max_time && elapsed > *options.max_time * 11 / 10)
    document.warnings.push_back(
        {Doubt::overran, fmt::format("the search took {:.3g} s, since a launch or a check of the limits "
                                     "cannot be cut short; give it more time, or fewer samples",
                                     in_nanoseconds(elapsed) / 1e9)});
}

void warn_if_crowded(Document& document, const Candidates& candidates, std::size_t choice) {
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (!candidates[i].crowded ||
        (i != choice && candidates[i].job.target.threads == candidates[choice].job.target.threads))
      continue;
    return document.warnings.push_back(
        {Doubt::crowded_cores,
         "cannot tell what is gained over another count of threads, since other programs left too few cores; tune "
         "again when the machine is quiet"});
  }
}

// Each step of the search would show a progress of its own, from 0 to 100%.
class SearchProgress {
 public:
  explicit SearchProgress(const TuneOptions& options) : options_(options) {}

  DeviceOptions device_options() const {
    DeviceOptions device = options_.eval.device;
    device.observer.on_progress = [this](const Progress& step) { show(step); };
    return device;
  }

  void begin(const Candidates& candidates) { std::tie(candidates_, began_) = std::pair(&candidates, Clock::now()); }

 private:
  void show(const Progress& step) const {
    const Observer& observer = options_.eval.device.observer;
    if (candidates_ == nullptr) return observer.progress(step.activity, step.fraction);
    std::size_t tried = 0;
    for (std::size_t i = 0; i < candidates_->size(); ++i)
      tried += (*candidates_)[i].timed() || !(*candidates_)[i].works() ? 1 : 0;
    std::optional<double> share;
    if (options_.max_time)
      share = std::min(in_nanoseconds(Clock::now() - began_) / in_nanoseconds(*options_.max_time), 1.0);
    observer.progress(fmt::format("{} of {} candidates tried; {}", tried, candidates_->size(), step.activity), share);
  }

  const TuneOptions& options_;
  const Candidates* candidates_ = nullptr;
  Clock::time_point began_;
};

}  // namespace

Document tune(const TuneOptions& asked) {
  TuneOptions options = asked;
  require_one_device(options.eval.device, true, "tune");
  require(!options.eval.predictions && !options.eval.ovic && !options.eval.budget && !options.eval.check_preprocess &&
              !options.eval.against,
          "--predictions, --ovic, --budget, --against and --check-preprocess are for eval");
  require(options.max_time.value_or(1s) > 0ns, "--max-time must be more than 0");
  for (const std::int64_t threads : options.threads)
    require(threads >= 1 && threads <= 1024, "--threads takes numbers from 1 to 1024");

  SearchProgress progress(asked);
  Device device(progress.device_options());
  std::vector<ModelPtr> models = models_to_tune(options, device);
  Document document =
      begin_document("tune", device, options.eval.device, options.sustain || options.goal == Goal::sustained);
  const int cores = usable_cores(document.devices.front().before);
  settle(options, cores);
  record_search(document, options);
  std::vector<Job> jobs = plan_search(models, options.eval.targets, device);
  refuse_gaps(options.eval, jobs, device);
  if (options.save) check_saved_folder(*options.save, models);
  const Job reference = jobs.front();
  std::unique_ptr<QuantizedCopies> copies;
  if (options.quantize || !options.recipes.empty()) {
    copies = std::make_unique<QuantizedCopies>(reference, options, document.devices.front().before, device);
    std::ranges::copy(copies->candidates(), std::back_inserter(models));
    jobs = plan_search(models, options.eval.targets, device);
  }
  Candidates candidates(jobs, options, std::bind_front(&Device::describe, &device), cores);

  // Or one setting that hangs would spend it all.
  if (options.max_time && device.options().timeout == DeviceOptions().timeout)
    device.set_timeout(std::clamp<Duration>(*options.max_time / 4, 5s, device.options().timeout));
  SearchOutcome outcome;
  std::optional<Error> cut;
  const std::unique_ptr<Trials> trials = trials_on(device, options, copies.get());
  const Duration began = trials->clock();
  progress.begin(candidates);
  try {
    search(candidates, outcome, options, *trials);
  } catch (const Error& error) {
    if (!error.ends_run()) throw;
    cut = error;
  }
  document.stop = {.reason = cut                   ? StopReason::interrupted
                             : outcome.out_of_time ? StopReason::max_time
                                                   : StopReason::precision,
                   .elapsed_ns = trials->clock() - began};

  for (const ModelPtr& model : models) std::ranges::copy(model->folder_warnings, std::back_inserter(outcome.warnings));
  for (const Warning& warning : outcome.warnings) warn_once(document, warning);
  warn_of_gaps(document, candidates[outcome.reference], options);
  if (outcome.choice) warn_if_crowded(document, candidates, *outcome.choice);
  add_standings(document, candidates, outcome);
  if (copies) copies->describe(document);
  if (options.save && outcome.choice && !cut)
    document.search->saved = save_model(*candidates[*outcome.choice].job.model, copies.get(), *options.save);
  if (cut) document.results[document.search->reference].fail(*cut);
  document.partial = cut.has_value();
  return document;
}

}  // namespace nndyno
