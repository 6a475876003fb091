#include "nndyno/measure/layers/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/guard.h"
#include "nndyno/engine/parts/decoder_inputs.h"
#include "nndyno/engine/parts/find.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/session.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/measure/layers/layer.h"
#include "nndyno/measure/suite/data.h"
#include "nndyno/metrics/layout.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/model_samples.h"

namespace nndyno::layers {
namespace {

constexpr std::int64_t kMostInputs = 10000;
constexpr std::size_t kEnoughBytes = 64 << 20;  // of shuffled samples

void fill_like(InputOptions& options, const std::vector<TensorInfo>& declared, const std::vector<TensorInfo>& others) {
  if (!options.files.empty() || !options.fills.empty()) return;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const auto at = counterpart(declared[i], i, declared.size(), others);
    if (!at || !is_float(declared[i].dtype) || !others[*at].quantization) continue;
    const TensorInfo& other = others[*at];
    const Range stored = integer_range(other.dtype);
    const auto ends =
        real_values(tensor_of_numbers({.dtype = other.dtype, .shape = {2}, .quantization = other.quantization},
                                      std::vector{stored.low, stored.high}));
    options.fills[declared[i].name] = fmt::format("{:f}..{:f}", ends[0], ends[1]);
  }
}

// Samples that are no arrays cannot be a decoder's own inputs.
bool is_for_an_encoder(const InputOptions& options) {
  return options.files.size() == 1 && options.files[0].name.empty() &&
         kind_of_samples(options.files[0]) != SampleKind::arrays;
}

std::string method_of(const Job& job) { return signature_of(job) != nullptr ? signature_of(job)->name : ""; }

Tensor fitted(const Tensor& tensor, const TensorInfo& input, Channels from, Channels to) {
  Tensor result = tensor;
  if (!input.unknown_rank && !input.bounded) {
    Shape shape = input.shape;
    for (std::size_t i = 0; i < std::min(shape.size(), tensor.info.shape.size()); ++i) {
      if (shape[i] < 0) shape[i] = tensor.info.shape[i];
    }
    result = in_layout(tensor, shape, from, to).value_or(tensor);
  }
  result = stored_like(std::move(result), input);
  return fit_array(std::move(result), input, "the reference's inputs");
}

}  // namespace

Samples::Samples(const WatchOptions& options, const suites::Test* test, bool other_models, Device& device)
    : options_(options), test_(test), other_models_(other_models), device_(device) {}

// A layer can be run alone only if each run has its state among its own inputs.
void Samples::add_runs(std::vector<SampleStep>& samples, std::int64_t input, std::vector<protocol::Step> steps,
                       const Job& job) const {
  if (steps.size() > 1 && !steps.front().carry.empty()) {
    Job copy = job;
    const auto shapes = [&](const auto& declared) { return infos_of(in_order_of(declared, steps.front().inputs)); };
    Session(device_, copy, {.shapes = shapes}).settle_states(steps);
  }
  for (std::int64_t step = 0; protocol::Step& run : steps) samples.push_back({input, step++, std::move(run.inputs)});
}

std::vector<std::int64_t> Samples::chosen(std::int64_t size, const std::function<std::vector<std::uint32_t>()>& order,
                                          Job& job) const {
  const auto [first, count] = std::tie(options_.input_index, options_.input_count);
  if (first >= size) throw bad_input(fmt::format("--input-index counts from 0, and this model has {} inputs", size));
  std::vector<std::int64_t> places(std::min(count, size - first));
  std::iota(places.begin(), places.end(), first);
  if (shuffled_) {
    std::copy_n(order().begin(), places.size(), places.begin());
  } else if (first + count > size) {
    job.result.warnings.push_back(
        {Doubt::fewer_inputs,
         fmt::format("--input-count is {}, but there are only {} from input {} on", count, size - first, first)});
  }
  return places;
}

std::vector<SampleStep> Samples::from_suite(const std::vector<TensorInfo>& declared, Job& job) {
  require(options_.inputs.seed == 0, "--seed does not apply to a suite's inputs; choose among them with --input-index");
  test_->check_files();
  suites::TestData data(*test_, *job.model, declared, shuffled_ ? 1 : options_.input_index + options_.input_count);
  std::vector<SampleStep> samples;
  std::size_t bytes = 0;
  for (const std::int64_t input : chosen(static_cast<std::int64_t>(data.size()), [&] { return data.order(); }, job)) {
    if (shuffled_ && bytes > kEnoughBytes) break;
    std::vector<protocol::Step> steps;
    for (suites::TestStep& run : data.sequence(input)) {
      for (const Tensor& tensor : steps.emplace_back(std::move(run.step)).inputs) bytes += tensor.data.size();
    }
    add_runs(samples, input, std::move(steps), job);
  }
  generated_ = data.any_generated();
  record_ = data.record();
  return samples;
}

std::vector<SampleStep> Samples::from_options(const std::vector<TensorInfo>& declared, Job& job) {
  InputOptions options = options_.inputs;
  fill_like(options, declared, other_inputs_);
  std::optional<DecoderInputs> of_decoder;
  std::optional<ModelSamples> own;
  if (const auto whole =
          is_for_an_encoder(options) ? whole_around(job.model, method_of(job), {options}, device_) : std::nullopt)
    of_decoder.emplace(*whole, options, device_);
  ModelSamples& given =
      of_decoder ? of_decoder->samples() : own.emplace(declared, options, facts_of(*job.model), other_models_);
  const bool one = given.size() == 1;
  const std::int64_t size = !one        ? static_cast<std::int64_t>(given.size())
                            : shuffled_ ? 1
                                        : options_.input_index + options_.input_count;
  std::vector<SampleStep> samples;
  std::size_t bytes = 0;
  for (const std::int64_t input : chosen(size, [&] { return given.order(); }, job)) {
    if (shuffled_ && bytes > kEnoughBytes) break;
    std::vector<protocol::Step> steps = one ? given.steps(0, input) : given.steps(input);
    if (of_decoder) steps = {{of_decoder->of(steps.front().inputs)}};
    for (const Tensor& tensor : steps.front().inputs) bytes += tensor.data.size() * steps.size();
    add_runs(samples, input, std::move(steps), job);
    generated_ = given.generated();
    require(!one || generated_ || input == 0,
            "files give one set of inputs, so --input-index and --input-count do not apply");
    require(generated_ || other_models_ || options.seed == 0 || (shuffled_ && !one),
            "files give every input, so --seed does not apply");
  }
  std::ranges::move(given.warnings(), std::back_inserter(job.result.warnings));
  record_ = given.record();
  return samples;
}

std::vector<SampleStep> Samples::fitted_to(const std::vector<TensorInfo>& declared, Job& job) {
  if (samples_.empty()) {
    const InputOptions& own = options_.inputs;
    const bool overridden = any_given(own);
    samples_ = test_ != nullptr && !overridden ? from_suite(declared, job) : from_options(declared, job);
    if (test_ != nullptr && overridden) {
      job.result.warnings.push_back(
          {Doubt::suite_inputs_unused, "--input, --shape, --dim and --fill replace all the suite's inputs"});
    }
    made_for_ = job.model->summary.format;
  }
  job.result.samples = record_;
  std::vector<SampleStep> result;
  for (const SampleStep& sample : samples_) {
    std::vector<Tensor>& tensors = result.emplace_back(sample.input, sample.step).inputs;
    for (const TensorInfo& input : declared) {
      const auto at = counterpart(input, tensors.size(), declared.size(), infos_of(sample.inputs));
      if (!at) throw bad_input(fmt::format("input '{}' is not among the reference's inputs", input.name));
      tensors.push_back(
          fitted(sample.inputs[*at], input, channels_of(made_for_), channels_of(job.model->summary.format)));
    }
  }
  return result;
}

WorkerError Samples::explained(const WorkerError& error) const {
  Fault fault = error.fault();
  if (generated_ && fault.kind != ErrorKind::interrupted && fault.kind != ErrorKind::unsupported)
    fault.message += fmt::format("; {}", kGeneratedInputsHint);
  return WorkerError(std::move(fault));
}

Sources::Sources(const WatchOptions& options, Device& device) {
  const AdapterFormats adapter_formats(options.targets, device);
  if (std::ranges::none_of(options.models, suites::is_suite)) {
    models = find_models(options.models, device, adapter_formats);
    std::erase_if(models, [wanted = filter_of(options.filter)](const ModelPtr& model) { return !wanted(model->name); });
    if (models.empty()) throw bad_input("--filter matches none of the models");
    return;
  }
  for (suites::Test& test : suites::find_tests({options.models, options.filter}, adapter_formats)) {
    Model model = read_model(test.model, device, adapter_formats);
    model.name = test.name;
    model.folder_warnings = test.folder_warnings;
    model.from_folder = true;  // so that a runtime that does not read it is skipped
    tests.emplace(models.emplace_back(std::make_shared<const Model>(std::move(model))).get(), std::move(test));
  }
}

const suites::Test* Sources::test_of(const Job& job) const {
  const auto found = tests.find(job.model.get());
  return found != tests.end() ? &found->second : nullptr;
}

std::vector<Job> run_jobs(const WatchOptions& options, Device& device, std::string_view activity,
                          const std::function<void(Job&, Samples&)>& work) {
  const Sources sources(options, device);
  std::vector<Job> jobs = plan_jobs(sources.models, options.targets, device);
  std::optional<Samples> samples;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    if (i == 0 || job.model != jobs[i - 1].model)
      samples.emplace(options, sources.test_of(job), sources.models.size() > 1, device);
    if (!job.runnable()) continue;
    guarded(job, [&] {
      device.observer().throw_if_interrupted();
      device.observer().progress(fmt::format("{} {} on {}", activity, job.result.name, job.result.target),
                                 static_cast<double>(i) / static_cast<double>(jobs.size()));
      work(job, *samples);
    });
  }
  return jobs;
}

void check_options(const WatchOptions& options) {
  filter_of(options.filter);
  filter_of(options.layers);
  for (const PreparationFlag& flag : idle_flags(options.inputs))
    throw bad_input(fmt::format("--{} needs {} as --input", flag.name, flag.needs()));
  if (options.input_count < 1 || options.input_count > kMostInputs) {
    throw bad_input(fmt::format("--input-count must be from 1 to {}", kMostInputs));
  }
  if (options.input_index < 0 || options.input_index > INT32_MAX) throw bad_input("--input-index is out of range");
}

void record_options(Document& document, const WatchOptions& options) {
  record_inputs(document, options.inputs);
  Settings& settings = document.settings;
  settings["input_index"] = std::to_string(options.input_index);
  settings["input_count"] = std::to_string(options.input_count);
  if (options.layers) settings["layers"] = *options.layers;
}

}  // namespace nndyno::layers
