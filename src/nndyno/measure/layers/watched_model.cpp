#include "nndyno/measure/layers/watched_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "nndyno/formats/format.h"
#include "nndyno/measure/layers/signatures.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/in_force.h"
#include "nndyno/samples/fit.h"

namespace nndyno::layers {
namespace {

std::string least_precision(const ModelSummary& summary, const std::optional<InForce>& in_force) {
  for (const char* half : {"bfloat16", "float16"}) {
    if (float_precision(in_force) == half || summary.weights.contains(half)) return half;
  }
  return std::string(float_precision(in_force));
}

// Runtimes drop or rename what the file says of a tensor.
void describe_as(const TensorInfo& in_file, TensorInfo& info) {
  info = {.name = in_file.name, .dtype = info.dtype, .shape = info.shape, .quantization = info.quantization};
  if (in_file.quantization && is_integer(info.dtype)) info.quantization = in_file.quantization;
  if (info.quantization && info.quantization->axis < 0) info.quantization->axis += static_cast<int>(info.shape.size());
}

}  // namespace

void WatchedModel::wake() {
  busy_ = true;
  woken_.emplace(device_.start_unmeasured(job_.target));
  device_.files_sha256(job_.target);  // the first call changes the device
  busy_ = false;
}

RuntimeWorker WatchedModel::take_worker() {
  if (woken_) return *std::exchange(woken_, std::nullopt);
  return session_ && session_->worker().alive() ? std::move(*session_).release()
                                                : device_.start_unmeasured(job_.target);
}

void WatchedModel::open(Samples& samples, const std::function<void()>& wait_for_samples) {
  busy_ = true;
  const Model& model = *job_.model;
  const auto shapes = [&](const auto& declared) {
    wait_for_samples();
    return common_shapes(samples.fitted_to(declared, job_));
  };
  session_.emplace(take_worker(), device_, job_,
                   SessionOptions{.shapes = shapes, .observe = format_of(model.summary.format).runtime_shows_layers});
  wait_for_samples();
  samples_ = samples.fitted_to(session_->inputs(), job_);
  source_ = &samples;
  if (job_.result.samples) job_.result.samples->fixed_shapes = session_->fixed_shapes();
  job_.result.inputs = infos_of(samples_.front().inputs);
  job_.result.outputs = session_->outputs();
  side_ = {.format = model.summary.format,
           .sha256 = model.record.sha256.value_or(""),
           .precision = least_precision(model.summary, session_->explain()),
           .quantized = model.summary.quantized};

  const Signature* signature = signature_of(job_);
  file_ = GraphFile::open({model.path, model.summary.format}, signature != nullptr ? signature->name : "");
  if (file_) {
    side_.layers = layers_of(file_->graph);
    values_ = file_->graph.activations();
    for (std::size_t i = 0; i < values_.size(); ++i) layers_[values_[i]] = i;
    outputs_ = file_->graph.outputs;
  } else {
    run({samples_.front().inputs}, 0);  // only a run shows what the layers are
  }
  if (!file_ && !model.summary.backends.empty()) {
    job_.result.warnings.push_back(
        {Doubt::hidden_by_delegate,
         "a delegate shows only its results, not the tensors inside it; export without a partitioner to see those"});
  }
  busy_ = false;
}

Cut WatchedModel::cut_of(const Part& part, const Feed& feed) {
  Cut cut{.whole = part.whole, .standalone = part.standalone};
  for (const std::size_t layer : part.outputs) cut.outputs.push_back(values_[layer]);
  for (const std::size_t layer : part.fed) cut.fed.insert(values_[layer]);
  for (const auto& [layer, tensor] : feed.layers) {
    TensorInfo& info = file_->graph.values[values_[layer]].info;
    info.dtype = tensor.info.dtype;
    info.shape = tensor.info.shape;
    info.unknown_rank = false;
  }
  return cut;
}

std::vector<Tensor> WatchedModel::inputs_of(const Slice& slice, const Feed& feed) const {
  const Graph& graph = file_->graph;
  std::vector<Tensor> inputs;
  for (const ValueId id : slice.inputs) {
    if (layers_.contains(id)) {
      inputs.push_back(feed.layers.at(layers_.at(id)));
      continue;
    }
    const std::size_t position = std::ranges::find(graph.inputs, id) - graph.inputs.begin();
    const auto at = counterpart(graph.values[id].info, position, graph.inputs.size(), infos_of(feed.inputs));
    if (at) inputs.push_back(feed.inputs[*at]);  // a runtime may drop an input that nothing reads
  }
  return inputs;
}

void WatchedModel::start(Model copy, const SessionOptions& options) {
  has_run_ = false;
  edited_ = {std::make_shared<const Model>(std::move(copy)), job_.target};
  session_.emplace(take_worker(), device_, edited_, options);
}

bool WatchedModel::edits_like(const WatchedModel& other) const {
  return file_ && job_.model == other.job_.model && signature_of(job_) == signature_of(other.job_);
}

Model WatchedModel::write(const Part& part, const Feed& first) {
  return scratch_.write(*job_.model, [&](std::ostream& out) { file_->write(cut_of(part, first), out); });
}

void WatchedModel::load(const Part& part, const Feed& first, std::optional<Model> written) {
  if (!file_) return;
  busy_ = true;
  const Cut cut = cut_of(part, first);
  Model copy = written ? std::move(*written) : write(part, first);
  slice_.emplace(file_->graph, cut);
  outputs_ = cut.outputs;
  const bool for_all = part.whole && part.fed.empty() && common_shapes(samples_).empty();
  const auto shapes = [&](const auto& declared) {
    return for_all ? std::vector<TensorInfo>() : infos_of(in_order_of(declared, inputs_of(*slice_, first)));
  };
  start(std::move(copy), {.shapes = shapes});
  busy_ = false;
}

void WatchedModel::rest() {
  if (file_) session_.reset();
}

Tensors WatchedModel::run(const Feed& feed, std::int64_t step) {
  Tensors tensors;
  run(feed, step, [&](std::size_t layer, Tensor tensor) { tensors[layer] = std::move(tensor); });
  return tensors;
}

void WatchedModel::run(const Feed& feed, std::int64_t step, const Take& take) {
  busy_ = true;
  protocol::Infer request{.with_outputs = false};
  request.steps.push_back(
      {slice_ ? in_order_of(session_->inputs(), inputs_of(*slice_, feed)) : feed.inputs, step == 0 && has_run_});
  has_run_ = true;
  try {
    session_->worker().call(request);
  } catch (const WorkerError& error) {
    throw slice_ ? WorkerError(error) : source_->explained(error);
  }
  const auto take_tensors = [&](std::size_t layer, Tensor tensor) {
    if (tensor.info.dtype != DType::other) take(layer, std::move(tensor));
  };
  file_ ? read_outputs(take_tensors) : read_observed(take_tensors);
  busy_ = false;
}

// A few megabytes at a time: a message is copied several times on its way.
void WatchedModel::read_outputs(const Take& take) {
  constexpr std::uint64_t kPart = 2 << 20;
  const std::vector<TensorInfo>& declared = session_->outputs();
  std::vector<std::vector<ValueId>> values(declared.size());  // a runtime may merge outputs that are the same tensor
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const TensorInfo name =
        slice_ ? TensorInfo{.name = slice_->output_names[i]} : file_->graph.values[outputs_[i]].info;
    const auto at = counterpart(name, i, outputs_.size(), declared);
    if (at && layers_.contains(outputs_[i])) values[*at].push_back(outputs_[i]);
  }
  if (!slice_) constants_.clear();
  for (std::size_t next = 0; next < declared.size();) {
    std::vector<Tensor> part = session_->worker().call(protocol::ReadOutputs{next, kPart});
    if (part.empty()) throw Error(ErrorKind::failed, "the runtime gave fewer outputs than it lists");
    for (Tensor& output : part) {
      const std::vector<ValueId>& ids = values.at(next++);
      if (ids.empty() && !slice_ && output.info.dtype != DType::other) constants_.push_back(output);
      for (const ValueId id : ids) {
        Tensor tensor = id == ids.back() ? std::exchange(output, {}) : output;
        describe_as(file_->graph.values[id].info, tensor.info);
        take(layers_.at(id), std::move(tensor));
      }
    }
  }
}

// The runtime does not say what each operator reads, so each layer is taken to read the one before it.
void WatchedModel::read_observed(const Take& take) {
  std::map<std::string, std::size_t> known;
  for (std::size_t i = 0; i < side_.layers.size(); ++i) known[side_.layers[i].tensor] = i;
  std::map<std::string, int> times_seen;
  const auto add = [&](Tensor& tensor, const std::string& type, std::optional<std::int64_t> output) {
    const std::string node = tensor.info.name;
    if (const int before = times_seen[node]++; before > 0) tensor.info.name += fmt::format("#{}", before);  // in a loop
    const auto [entry, is_new] = known.try_emplace(tensor.info.name, side_.layers.size());
    if (is_new) {
      side_.layers.push_back(
          {.tensor = tensor.info.name, .node = node, .type = type, .quantized = side_.quantized, .output = output});
      if (output) side_.layers.back().shape = tensor.info.shape;
      if (entry->second > 0) side_.layers.back().reads = {static_cast<std::int64_t>(entry->second) - 1};
    }
    take(entry->second, std::move(tensor));
  };
  if (session_->runtime().capabilities.intermediates) {
    for (Tensor& tensor : session_->worker().call(protocol::ReadIntermediates{})) {
      add(tensor, std::exchange(tensor.info.alias, {}), std::nullopt);
    }
  }
  std::vector<Tensor> outputs = session_->worker().call(protocol::ReadOutputs{});
  for (std::size_t i = 0; i < outputs.size(); ++i) add(outputs[i], "output", i);
}

std::pair<std::vector<Tensor>, std::size_t> WatchedModel::save(const Part& part, const Feed& feed, const Path& file) {
  const Cut cut = cut_of(part, feed);
  std::ostringstream out;
  file_->write(cut, out);
  write_file(file, out.view());
  const Slice slice(file_->graph, cut);
  return {inputs_of(slice, feed), slice.nodes.size()};
}

}  // namespace nndyno::layers
