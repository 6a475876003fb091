#include "nndyno/measure/eval/scored_job.h"

#include <fmt/format.h>
#include <zlib.h>

#include "nndyno/core/composite.h"
#include "nndyno/core/wording.h"
#include "nndyno/samples/fit.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/peer_sizes.h"

namespace nndyno {
namespace {

std::size_t output_named(const std::string& name, const std::vector<TensorInfo>& outputs) {
  if (const auto at = find_by_name({.name = name}, outputs)) return *at;
  const std::vector<std::string> names = names_of(outputs);
  const auto guess = nearest(name, names);
  throw bad_input(fmt::format("--output-name: the model has no output '{}'; {}", name,
                              guess ? "did you mean '" + *guess + "'?" : "it has " + some_of(names)));
}

}  // namespace

void ScoredJob::start(Device& device, const ModelFacts& model) {
  if (!job_->runnable()) return;
  const auto sized = [&](const std::vector<TensorInfo>& inputs) { return with_peer_sizes(inputs, model, options_->inputs); };
  const auto shapes = [&](const std::vector<TensorInfo>& declared) { return task_->shapes(sized(declared)); };
  try {
    device.observer().progress("loading " + result().name);
    session_.emplace(device, *job_, SessionOptions{.shapes = shapes});
    session_->explain();
    session_->worker().suspend();
    if (breaks_rules(task_->input_problem(session_->inputs()))) return;
    std::vector<TensorInfo> outputs = session_->outputs();
    if (options_->output_name) {
      named_output_ = output_named(*options_->output_name, outputs);
      outputs = {TensorInfo(outputs[*named_output_])};
    }
    recipe_ = task_->recipe_for(sized(session_->inputs()), outputs, model, result().warnings);
    task_->settle(recipe_, outputs, [&](std::vector<Tensor> inputs) {
      return std::move(infer({.steps = {{std::move(inputs)}}}).at(0).outputs);
    });
    result().inputs = recipe_.inputs;
    result().samples = task_->record(recipe_);
    result().samples->count = static_cast<std::int64_t>(task_->sample_count());
    result().samples->used = 0;
    result().samples->fixed_shapes = session_->fixed_shapes();
    if (!likeness_) predictions_.reserve(sample_count_);
  } catch (const Error& error) {
    result().fail(error);
    session_.reset();
  }
}

bool ScoredJob::breaks_rules(const std::optional<std::string>& problem) {
  if (!problem) return false;
  result().fail_check(*problem);
  return true;
}

std::vector<protocol::Inference> ScoredJob::infer(const protocol::Infer& request) {
  auto inferences = session_->worker().call(request, last_run_ * std::ssize(request.steps));
  session_->worker().suspend();
  for (protocol::Inference& inference : inferences) {
    add_quantization(inference.outputs, session_->outputs());
    for (Tensor& output : inference.outputs) output = as_plain(std::move(output));
    if (!result().outputs) result().outputs = infos_of(inference.outputs);
    if (named_output_) inference.outputs = {Tensor(inference.outputs.at(*named_output_))};
  }
  return inferences;
}

void ScoredJob::take(const Batch::Serving& serving) try {
  latest_.clear();
  std::vector<protocol::Inference> inferences = infer(serving.request);
  output_bytes_ = 0;
  for (const protocol::Inference& inference : inferences) {
    std::size_t bytes = 0;
    for (const Tensor& output : inference.outputs) bytes += output.data.size();
    output_bytes_ = std::max(output_bytes_, bytes);
  }
  if (serving.timed) load_.add(inferences.back().foreign_time, inferences.back().wall_time);
  if (breaks_rules(task_->output_problem(*result().outputs))) return;
  std::vector<Duration> times;
  std::size_t taken = 0;
  for (; taken < inferences.size() && !out_of_time_; ++taken) {
    blanks_.add(*task_, serving.samples[taken], inferences[taken].outputs);
    if (likeness_) {
      latest_.emplace_back(serving.samples[taken], std::move(inferences[taken].outputs));
    } else {
      predictions_.push_back(task_->read(inferences[taken].outputs, serving.samples[taken], 0));
    }
    if (serving.timed) last_run_ = inferences[taken].time;
    if (reached_++ == 0 || !serving.timed) continue;  // the first sample warms up
    times.push_back(last_run_);
    spent_ += last_run_;
    out_of_time_ = options_->budget && spent_ / sample_count_ >= *options_->budget;
  }
  miss(std::span(serving.samples).subspan(taken));
  if (times.empty()) return;
  runs_.add(times);
  batch_medians_.front().push_back(median_ns(times));
} catch (const Error& error) {
  result().fail(error);
  session_.reset();
}

void ScoredJob::liken_to(const ScoredJob& first) try {
  if (!likeness_ || !running()) return;
  if (!first.running())
    throw Error(ErrorKind::failed, "the first result failed, so there is nothing to compare it with");
  for (std::size_t i = 0; i < latest_.size(); ++i) {
    likeness_->add(first.latest_[i].first, first.latest_[i].second, latest_[i].first, latest_[i].second);
    note_sample(latest_[i].first.index);
  }
} catch (const Error& error) {
  error.kind() == ErrorKind::failed ? result().fail_check(error.what()) : result().fail(error);
  session_.reset();
}

void ScoredJob::note_sample(std::int32_t sample) {
  const std::string name = task_->sample_name(sample);
  names_hash_ = crc32_z(names_hash_, reinterpret_cast<const Bytef*>(name.c_str()), name.size() + 1);
}

void ScoredJob::note_output(EvalRecord& evaluation) const {
  std::optional<std::size_t> at = named_output_;
  if (!at && !predictions_.empty()) at = predictions_.front().output;
  if (!at) return;
  const std::vector<TensorInfo>& outputs = *result().outputs;
  evaluation.output = outputs[*at].name;
  if (named_output_) return;
  result().warnings.push_back(
      {Doubt::chosen_output,
       fmt::format("of the outputs {}, '{}' ({}) was scored, for its shape; --output-name names another",
                   some_of(names_of(outputs)), outputs[*at].name, type_text(outputs[*at]))});
}

void ScoredJob::miss(std::span<const Sample> samples) {
  if (!out_of_time_) return;
  for (const Sample& sample : samples) predictions_.push_back({sample.index});
}

std::vector<std::vector<Tensor>> ScoredJob::try_out(const Batch::Serving& serving) {
  std::vector<std::vector<Tensor>> outputs;
  for (protocol::Inference& inference : infer(serving.request)) outputs.push_back(std::move(inference.outputs));
  return outputs;
}

void ScoredJob::finish(const std::vector<std::string>& broken, std::span<const std::int32_t> unread) {
  if (reached_ == 0) return;
  const bool had_fault = result().fault.has_value();
  add_figures(broken, unread);
  if (had_fault || !result().fault) return;
  result().metrics.reset();  // the task has refused its own reading of the outputs or the truth
  result().evaluation.reset();
}

void ScoredJob::add_figures(const std::vector<std::string>& broken, std::span<const std::int32_t> unread) {
  if (out_of_time_) {
    for (const std::int32_t sample : unread) predictions_.push_back({sample});
  }
  EvalRecord& evaluation = result().evaluation.emplace(
      EvalRecord{.task = options_->task,
                 .images = sample_count_ - std::ssize(broken),
                 .reached = static_cast<std::int64_t>(reached_),
                 .broken = broken,
                 .spent_ns = spent_,
                 .preprocess = recipe_.preprocess,
                 .label_offset = predictions_.empty() ? std::nullopt : predictions_.front().label_offset});
  result().samples->used = evaluation.reached;
  result().samples->broken = std::ssize(broken);
  evaluation.ranked_by = task_kind(options_->task).metrics.front();
  note_output(evaluation);
  if (options_->budget) evaluation.budget_ns = *options_->budget * sample_count_;
  if (runs_.count() > 0) result().latency = latency_of(runs_, {runs_.quantile(0.5)});
  result().metrics.emplace();
  if (result().status == Status::ok) breaks_rules(blanks_.problem());
  if (!likeness_) task_->describe_reading(reached(), result());
  if (!task_->has_truth() && !likeness_) return;
  for (const Prediction& each : counted()) note_sample(each.sample);
  evaluation.images_hash = fmt::format("{:08x}", names_hash_);
  if (likeness_) return likeness_->describe(result());
  task_->describe(counted(), result());
  if (options_->budget)
    (*result().metrics)[evaluation.headline() + "_reached"] = task_->metrics(reached()).at(evaluation.headline());
}

}  // namespace nndyno
