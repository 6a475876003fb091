#include "nndyno/measure/tune/quantize/mixes.h"

#include <numeric>

#include "nndyno/core/containers.h"
#include "nndyno/formats/format.h"
#include "nndyno/formats/work.h"
#include "nndyno/samples/fit.h"

namespace nndyno {
namespace {

// On one thread, so that each core can make trials of its own.
Job trial_job(const ModelPtr& model, Target target) {
  target.threads = 1;
  return {model, std::move(target)};
}

std::vector<MixSample> mix_samples(Job original, const FittingSamples& samples, Device& device) {
  Session session(device, original);
  std::vector<MixSample> examples;
  for (const std::vector<Tensor>& inputs : samples.inputs) {
    std::vector<Tensor> outputs = session.infer(in_order_of(session.inputs(), inputs));
    std::erase_if(outputs, [&](const Tensor& any) { return any.info.name != samples.logits.value_or(any.info.name); });
    examples.push_back({std::ssize(examples), inputs, std::move(outputs), samples.logits.has_value()});
  }
  return examples;
}

// The time that each layer takes in float, in multiply-accumulates. Where the goal goes by the weights that are read,
// or the work is not known, those stand for it. A layer that computes little still brings conversions with it.
std::vector<double> costs_of(const Mixer& mixer, const Model& original, const MixSample& sample, Goal goal) {
  constexpr double kForAByte = 4;
  constexpr double kConversions = 0.1;  // of the mean
  std::map<std::string, double> work;
  bool by_weights = goal == Goal::memory || goal == Goal::first_answer || goal == Goal::decode;
  for (const CountedLayer& node : format_of(original.summary.format).count_work(original.path, "", sample.inputs)) {
    if (node.product && !node.macs) by_weights = true;
    if (!node.constant)
      work[node.node] =
          static_cast<double>(node.macs.value_or(0)) + kForAByte * static_cast<double>(node.bytes.value_or(0));
  }
  std::vector<double> costs = mapped(mixer.layers, [&](const QuantizedLayer& layer) {
    double sum = 0;
    for (const std::string& node : layer.float_nodes) sum += work[node];
    return by_weights ? static_cast<double>(layer.weights) : sum;
  });
  const double mean = std::accumulate(costs.begin(), costs.end(), 1.0) / static_cast<double>(costs.size());
  for (double& cost : costs) cost += kConversions * mean;
  return costs;
}

}  // namespace

Mixes::Mixes(const Job& original, const ModelPtr& quantized, const FittingSamples& samples, Goal goal, Device& device)
    : mixer_(open_mixer(*original.model, *quantized)),
      examples_(mix_samples(original, samples, device)),
      costs_(costs_of(*mixer_, *original.model, examples_.front(), goal)),
      trials_(*mixer_, *original.model, trial_job(quantized, original.target), examples_, device) {}

std::optional<FloatLayers> Mixes::next(double error_share, double room) {
  constexpr double kDoubtOfCosts = 1.3;
  const auto began = Clock::now();
  const double all = std::accumulate(costs_.begin(), costs_.end(), 0.0);
  double taken = 0;
  for (const std::size_t layer : last_) taken += costs_[layer];
  const FloatGoal goal{error_share * trials_.of(last_), costs_, taken + kDoubtOfCosts * room * (all - taken), last_};
  const auto found = goal.max_error > 0 ? find_float_set(float_moves(*mixer_), goal, trials_) : std::nullopt;
  trials_.rest();
  spent_ += Clock::now() - began;
  if (!found || found->size() == mixer_->layers.size()) return std::nullopt;
  last_ = *found;
  return FloatLayers{.count = std::ssize(last_),
                     .of = std::ssize(mixer_->layers),
                     .exclude = mixer_->names_of(last_),
                     .trials = trials_.count(),
                     .search_ns = spent_};
}

}  // namespace nndyno
