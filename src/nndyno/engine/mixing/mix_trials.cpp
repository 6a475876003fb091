#include "nndyno/engine/mixing/mix_trials.h"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <numeric>

#include "nndyno/agreement/distance.h"
#include "nndyno/core/containers.h"
#include "nndyno/formats/format.h"
#include "nndyno/metrics/similarity.h"
#include "nndyno/result/in_force.h"
#include "nndyno/stats/mean.h"

namespace nndyno {
namespace {

// Their relative error would mislead: most of it can be an offset of a whole row, which changes no token's chance.
double error_of_logits(const Tensor& ours, const Tensor& theirs) {
  const std::size_t count = number_count(theirs.info);
  std::vector<double> a(theirs.info.shape.back());
  std::vector<double> b(a.size());
  RunningMean kl;
  for (std::size_t first = 0; first < count; first += a.size()) {
    read_real_values(theirs.info, theirs.data, first, a);
    read_real_values(ours.info, ours.data, first, b);
    kl.add(divergence_of_logits(a, b).kl);
  }
  return std::sqrt(kl.estimate().value);
}

double error_on(const MixSample& example, const std::vector<Tensor>& outputs) {
  double worst = 0;
  for (const Tensor& theirs : example.expected) {
    const auto at = find_by_name(theirs.info, infos_of(outputs));
    const bool alike =
        at && outputs[*at].info.shape == theirs.info.shape && outputs[*at].info.dtype == theirs.info.dtype;
    const double error = !alike           ? NAN
                         : example.logits ? error_of_logits(outputs[*at], theirs)
                                          : agreement::distance_between(outputs[*at], theirs).relative;
    if (std::isnan(error)) {
      throw bad_input(fmt::format("no effect can be measured: on input {}, output '{}' {}", example.number,
                                  theirs.info.name, alike ? "holds NaN or infinity" : "differs in shape or type"));
    }
    worst = std::max(worst, error);
  }
  return worst;
}

// Each holds a copy of the model. The link to another device serves one thread.
std::size_t lane_count(const Model& reference, const Target& target, Device& device) {
  constexpr std::int64_t kMostBytes = 2'000'000'000;
  if (device.remote() != nullptr) return 1;
  const std::int64_t room = kMostBytes / std::max<std::int64_t>(reference.record.size_bytes.value_or(1), 1);
  return std::clamp<std::int64_t>(std::min<std::int64_t>(usable_cores(device.probe()) / target.threads, room), 1, 8);
}

}  // namespace

std::unique_ptr<Mixer> open_mixer(const Model& reference, const Model& quantized) try {
  const Format& format = format_of(quantized.summary.format);
  require(format.open_mixer != nullptr && reference.summary.format == format.id,
          "that works only on two ONNX files; plain diff still gives each layer's own error");
  require(!reference.summary.quantized, "the first model must be the float one, and it is quantised");
  require(quantized.summary.quantized, "the second model must be quantised to integers, and it is not");
  std::unique_ptr<Mixer> mixer = format.open_mixer(reference.path, quantized.path);
  require(!mixer->layers.empty(), "no quantised layer was found");
  require(mixer->layers.size() > 1 || mixer->layers.front().nodes.size() == 1,
          "they share no tensor's name between the layers; give the model that the quantiser read as the first");
  return mixer;
} catch (const Error& error) {
  throw bad_input(fmt::format("cannot return layers of {} to those of {}: {}", quantized.record.source,
                              reference.record.source, error.what()));
}

MixTrials::MixTrials(const Mixer& mixer, const Model& reference, Job quantized, std::span<const MixSample> examples,
                     Device& device)
    : mixer_(mixer),
      reference_(reference),
      quantized_(std::move(quantized)),
      examples_(examples),
      device_(device),
      lanes_(lane_count(reference, quantized_.target, device)) {
  forget_tensors();
}

Model MixTrials::write(Lane& lane, const LayerSet& mix, const MixCut& cut) const {
  Model copy = lane.scratch.write(*quantized_.model, [&](std::ostream& out) { mixer_.write(mix, cut, out); });
  lane.scratch.add_weights(reference_, Mixer::kFloatFolder, copy);
  if (cut.packed) lane.scratch.add_file(Mixer::kPack, [&](std::ostream& out) { mixer_.write_pack(out); }, copy);
  return copy;
}

// A worker dies with the thread that started it, so this is done before the lane's own thread begins.
void MixTrials::wake(Lane& lane) {
  if (lane.woken || (lane.session && lane.session->worker().alive())) return;
  lane.woken.emplace(device_.start_unmeasured(quantized_.target));
  device_.files_sha256(quantized_.target);  // the first call changes the device
}

void MixTrials::rest() {
  for (Lane& lane : lanes_) {
    lane.woken.reset();
    lane.session.reset();
  }
}

std::vector<const Tensor*> MixTrials::feed_for(const std::vector<TensorInfo>& declared, std::size_t example) const {
  const std::vector<Tensor>& inputs = examples_[example].inputs;
  std::vector<const Tensor*> feed;
  for (const TensorInfo& input : declared) {
    const auto kept = example < kept_.size() ? find_by_name(input, infos_of(kept_[example])) : std::nullopt;
    const auto given = counterpart(input, feed.size(), declared.size(), infos_of(inputs));
    require(kept || given, fmt::format("a mixed model asks for '{}', which the samples lack", input.name));
    feed.push_back(kept ? &kept_[example][*kept] : &inputs[*given]);
  }
  return feed;
}

void MixTrials::load(Lane& lane, const LayerSet& mix, const MixCut& cut) const {
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    std::vector<protocol::Step> steps(cut.known.empty() ? examples_.size() : kept_.size());
    for (std::size_t i = 0; i < steps.size(); ++i)
      steps[i].inputs = mapped(feed_for(declared, i), [](const Tensor* input) { return Tensor{input->info}; });
    return common_shapes(steps);
  };
  Job job{std::make_shared<const Model>(write(lane, mix, cut)), quantized_.target};
  RuntimeWorker worker = lane.woken ? *std::exchange(lane.woken, std::nullopt) : std::move(*lane.session).release();
  lane.job = std::move(job);
  lane.session.emplace(std::move(worker), device_, lane.job, SessionOptions{.shapes = shapes, .meter_memory = false});
}

std::vector<Tensor> MixTrials::run(Lane& lane, std::size_t example) const {
  return lane.session->infer(
      mapped(feed_for(lane.session->inputs(), example), [](const Tensor* input) { return *input; }));
}

void MixTrials::run_in_lanes(const std::vector<Trial>& trials, const MixCut& cut) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&](Lane& lane) {
    try {
      for (std::size_t place = next++; place < trials.size(); place = next++) {
        const auto& [mix, errors, first] = trials[place];
        if (&lane == &lanes_.front()) {
          device_.observer().throw_if_interrupted();
          device_.observer().progress(fmt::format("trial {}: {} of {} layers in float", errors_.size() + place + 1,
                                                  mix->size(), mixer_.layers.size()));
        }
        load(lane, *mix, cut);
        for (std::size_t i = 0; i < errors.size(); ++i)
          errors[i] = error_on(examples_[first + i], run(lane, first + i));
      }
    } catch (...) {
      next = trials.size();
      throw;
    }
  };
  const std::size_t used = std::min(lanes_.size(), trials.size());
  for (std::size_t i = 0; i < used; ++i) wake(lanes_[i]);
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < used; ++i) others.push_back(std::async(std::launch::async, work, std::ref(lanes_[i])));
  work(lanes_.front());
  for (std::future<void>& other : others) other.get();
}

void MixTrials::measure(const std::vector<LayerSet>& mixes, std::size_t samples) {
  const bool whole = samples == examples_.size();
  const std::size_t shares =
      std::clamp<std::size_t>(samples / kFew, 1, std::max<std::size_t>(lanes_.size() / mixes.size(), 1));
  std::vector errors(mixes.size(), std::vector<double>(samples));
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < mixes.size(); ++i) {
    for (std::size_t share = 0; share < shares; ++share) {
      const std::size_t first = samples * share / shares;
      trials.push_back({&mixes[i], std::span(errors[i]).subspan(first, samples * (share + 1) / shares - first), first});
    }
  }
  try {
    run_in_lanes(trials, whole ? MixCut{.packed = true} : shortcut_);
  } catch (const Error& error) {  // a runtime may refuse a part of a model that it takes whole
    if (error.ends_run() || whole || kept_.empty()) throw;
    keeps_tensors_ = false;
    forget_tensors();
    run_in_lanes(trials, shortcut_);
  }
  for (std::size_t i = 0; i < mixes.size(); ++i) errors_[mixes[i]] = std::move(errors[i]);
}

void MixTrials::forget_tensors() {
  kept_.clear();
  shortcut_ = {.outputs = mapped(examples_.front().expected, [](const Tensor& output) { return output.info.name; }),
               .packed = true};
}

// Exposing a tensor can change which kernels run. The tensors are kept only if the outputs stay much as they were.
void MixTrials::keep_tensors_of(const LayerSet& mix) {
  constexpr std::size_t kMostBytes = 256 << 20;
  constexpr double kMuchTheSame = 0.02;
  forget_tensors();
  const std::vector<std::string> waypoints = mixer_.waypoints(mix);
  if (waypoints.empty()) return;
  const std::size_t samples = std::min(kMore, examples_.size());
  const double plain = of(mix, samples);
  MixCut exposed = shortcut_;
  exposed.outputs.insert(exposed.outputs.end(), waypoints.begin(), waypoints.end());
  std::vector<std::vector<Tensor>> kept;
  double sum = 0;
  std::size_t bytes = 0;
  try {
    wake(lanes_.front());
    load(lanes_.front(), mix, exposed);
    while (kept.size() < samples && bytes <= kMostBytes) {
      std::vector<Tensor> outputs = run(lanes_.front(), kept.size());
      sum += error_on(examples_[kept.size()], outputs);
      std::erase_if(outputs, [&](const Tensor& any) { return std::ranges::count(waypoints, any.info.name) == 0; });
      for (const Tensor& output : kept.emplace_back(std::move(outputs))) bytes += output.data.size();
    }
  } catch (const Error& error) {
    if (error.ends_run()) throw;
  }
  keeps_tensors_ =
      kept.size() == samples && std::abs(sum / static_cast<double>(samples) - plain) <= kMuchTheSame * plain;
  if (!keeps_tensors_) return;
  kept_ = std::move(kept);
  shortcut_.known_from = mix;
  shortcut_.known = infos_of(kept_.front());
  for (const std::vector<Tensor>& tensors : kept_) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      Shape& shape = shortcut_.known[i].shape;
      std::ranges::transform(shape, tensors[i].info.shape, shape.begin(),
                             [](std::int64_t a, std::int64_t b) { return a == b ? a : kDynamic; });
    }
  }
}

std::vector<double> MixTrials::of_each(const std::vector<LayerSet>& mixes, std::size_t samples, const LayerSet& near) {
  constexpr std::size_t kWorthKeepingFor = 8;
  samples = std::min(samples, examples_.size());
  std::set<LayerSet> unknown;
  std::ranges::copy_if(mixes, std::inserter(unknown, unknown.end()),
                       [&](const LayerSet& mix) { return !errors_.contains(mix) || errors_.at(mix).size() < samples; });
  if (keeps_tensors_ && samples < examples_.size() && unknown.size() >= kWorthKeepingFor &&
      (kept_.empty() || shortcut_.known_from != near))
    keep_tensors_of(near);
  if (!unknown.empty()) measure({unknown.begin(), unknown.end()}, samples);
  return mapped(mixes, [&](const LayerSet& mix) {
    const auto errors = std::span(errors_.at(mix)).first(samples);
    return std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(samples);
  });
}

}  // namespace nndyno
