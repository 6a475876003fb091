#include "nndyno/measure/tune/quantize/fitting.h"

#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/language/convention.h"
#include "nndyno/measure/tune/trials.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/model_samples.h"
#include "nndyno/samples/npy.h"
#include "nndyno/samples/source/source.h"
#include "nndyno/tasks/evaluate.h"

namespace nndyno {
namespace {

// How many of them to fit on.
std::size_t share_of(std::size_t samples, std::size_t most) {
  constexpr std::size_t kShare = 3;
  require(samples >= kShare,
          fmt::format("it needs at least {} samples, so that others are left to judge it; give more", kShare));
  return std::min(samples / kShare, most);
}

// Where a model's files do not say, a task prepares images by the look of its outputs.
std::optional<Preprocess> preprocess_of_task(const Job& reference, EvalOptions options, Device& device) {
  options.inputs.count = 1;
  const Document trial = evaluate(options, {fresh_job(reference), fresh_job(reference)}, device);
  return trial.results.front().samples ? trial.results.front().samples->preprocess : std::nullopt;
}

// The beginnings of the text's first windows, each as one run with an empty cache.
FittingSamples first_windows(const Job& reference, const EvalOptions& options, Device& device) {
  constexpr std::size_t kMostWindows = 12;  // since their logits are held
  const protocol::Decoder decoder = convention_of(*reference.model, reference.model->summary.signatures).decoder;
  std::vector jobs{fresh_job(reference), fresh_job(reference)};
  const auto task = task_kind(options.task).make({options, jobs, device});
  task->start();
  const std::size_t count = share_of(task->tally().count, kMostWindows);
  FittingSamples fitting{.logits = decoder.logits.name};
  while (fitting.keys.size() < count) {
    const protocol::Step step = task->next({}).value().servings.front().request.steps.front();
    if (!step.reset) continue;
    const auto tokens = mapped(real_values(step.inputs.front()), [](double id) { return std::int64_t(id); });
    const protocol::DecoderRun run{.tokens = tokens, .width = std::ssize(tokens), .rows = std::ssize(tokens)};
    auto& inputs = fitting.inputs.emplace_back();
    for (const protocol::DecoderInput& input : decoder.main.inputs) inputs.push_back(tensor_for(input, run));
    for (const protocol::CacheTensor& cache : decoder.cache_tensors)
      inputs.push_back(tensor_of_numbers(cache.input, std::vector<double>(element_count(cache.input.shape))));
    fitting.keys.push_back(key_of_window(fitting.keys.size()));
  }
  return fitting;
}

}  // namespace

void refuse_guessed_scale(const Job& reference, const EvalOptions& options, Device& device) {
  const PreprocessOptions& given = options.inputs.image;
  const auto is_images = [](const InputFile& file) { return kind_of_samples(file) == SampleKind::images; };
  if (given.preset || given.mean || given.deviation || std::ranges::none_of(options.inputs.files, is_images)) return;
  const auto used = preprocess_of_task(reference, scored_one_at_a_time(options, *reference.model), device);
  require(!used || used->raw_bytes || (used->preset != "inception" && used->preset != "torchvision"),
          fmt::format("{} does not say how its images are scaled, and a copy that is calibrated on another scale than "
                      "your application's would be ruined; give --preprocess torchvision (ImageNet's means), "
                      "--preprocess inception (-1 to 1), or --mean and --deviation",
                      reference.model->record.source));
}

FittingSamples fitting_samples(const Model& part, const Job& reference, const EvalOptions& options, Device& device) {
  constexpr std::size_t kMostSamples = 64;
  if (task_kind(options.task).decodes) return first_windows(reference, options, device);
  EvalOptions scored = scored_one_at_a_time(options, *reference.model);
  ModelFacts facts = facts_of(part);
  facts.usual_side = task_kind(options.task).usual_side.value_or(facts.usual_side);
  facts.preprocess = preprocess_of_task(reference, scored, device);
  scored.inputs.count.reset();
  const std::vector<TensorInfo>& declared = part.summary.signatures.at(0).inputs;
  ModelSamples samples(declared, scored.inputs, facts, true,
                       {.one_at_a_time = true, .label_column = options.label_column});
  const std::size_t count = share_of(samples.size(), kMostSamples);

  FittingSamples fitting;
  std::string first_error;
  for (const std::uint32_t sample : samples.order()) {
    if (fitting.keys.size() == count) break;
    device.observer().throw_if_interrupted();
    std::vector<protocol::Step> steps;
    try {
      steps = samples.steps(sample);
    } catch (const Error& error) {  // scoring names each broken one
      if (first_error.empty()) first_error = error.what();
      continue;
    }
    require(steps.back().carry.empty(), "a stream's state cannot be calibrated");
    fitting.inputs.push_back(std::move(steps.front().inputs));
    fitting.keys.push_back(samples.identity(sample));
  }
  require(!fitting.keys.empty(), first_error);
  return fitting;
}

void write_calibration(const Path& folder, const FittingSamples& samples) {
  for (std::size_t place = 0; const std::vector<Tensor>& inputs : samples.inputs) {
    const Path own = folder / fmt::format("{:03}", place++);
    std::filesystem::create_directories(own);
    for (std::size_t i = 0; i < inputs.size(); ++i) write_npy(own / fmt::format("{}.npy", i), inputs[i]);
  }
  write_file(folder / "inputs.txt", join(names_of(infos_of(samples.inputs.front())), "\n"));
}

}  // namespace nndyno
