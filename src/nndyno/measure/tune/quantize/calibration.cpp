#include "nndyno/measure/tune/quantize/calibration.h"

#include <fmt/format.h>

#include "nndyno/engine/facts.h"
#include "nndyno/measure/tune/trials.h"
#include "nndyno/samples/model_samples.h"
#include "nndyno/samples/npy.h"
#include "nndyno/tasks/evaluate.h"

namespace nndyno {
namespace {

// Where a model's files do not say, a task prepares images by the look of its outputs.
std::optional<Preprocess> preprocess_of_task(const Job& reference, EvalOptions options, Device& device) {
  options.inputs.count = 1;
  const Document trial = evaluate(options, {fresh_job(reference), fresh_job(reference)}, device);
  return trial.results.front().samples ? trial.results.front().samples->preprocess : std::nullopt;
}

}  // namespace

std::vector<SampleKey> write_calibration(const Path& folder, const Model& part, const Job& reference,
                                         const EvalOptions& options, Device& device) {
  constexpr std::size_t kMostSamples = 64;
  constexpr std::size_t kShare = 3;
  EvalOptions scored = scored_one_at_a_time(options, *reference.model);
  ModelFacts facts = facts_of(part);
  facts.usual_side = task_kind(options.task).usual_side.value_or(facts.usual_side);
  facts.preprocess = preprocess_of_task(reference, scored, device);
  scored.inputs.count.reset();
  const std::vector<TensorInfo>& declared = part.summary.signatures.at(0).inputs;
  ModelSamples samples(declared, scored.inputs, facts, true, {.one_at_a_time = true});
  require(samples.size() >= kShare,
          fmt::format("calibration needs at least {} samples, so that others are left to judge it; give more", kShare));

  std::vector<SampleKey> used;
  std::string first_error;
  for (const std::uint32_t sample : samples.order()) {
    if (used.size() == std::min(samples.size() / kShare, kMostSamples)) break;
    device.observer().throw_if_interrupted();
    std::vector<protocol::Step> steps;
    try {
      steps = samples.steps(sample);
    } catch (const Error& error) {  // scoring names each broken one
      if (first_error.empty()) first_error = error.what();
      continue;
    }
    require(steps.back().carry.empty(), "a stream's state cannot be calibrated");
    const Path own = folder / fmt::format("{:03}", used.size());
    std::filesystem::create_directories(own);
    std::string names;
    for (std::size_t i = 0; i < steps.front().inputs.size(); ++i) {
      write_npy(own / fmt::format("{}.npy", i), steps.front().inputs[i]);
      names += steps.front().inputs[i].info.name + "\n";
    }
    write_file(folder / "inputs.txt", names);
    used.push_back(samples.key(sample));
  }
  require(!used.empty(), first_error);
  return used;
}

}  // namespace nndyno
