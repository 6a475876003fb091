#include "nndyno/measure/eval/entrant.h"

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/measure/eval/ovic.h"
#include "nndyno/measure/setup/fit.h"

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

void Entrant::start(Device& device) {
  if (!job_->runnable()) return;
  const int side = options_->task == VisionTask::classify ? 224 : 640;
  const Size size = options_->size.value_or(Size{side, side});
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    return options_->ovic ? std::vector<TensorInfo>{} : recipe_for(declared, size).inputs;
  };
  try {
    device.observer().progress("loading " + result().name);
    session_.emplace(device, *job_, SessionOptions{.shapes = shapes});
    session_->explain();
    session_->worker().suspend();
    if (options_->ovic && breaks_rules(ovic_input_problem(session_->inputs()))) return;
    recipe_ = recipe_for(session_->inputs(), size);
    const TensorInfo& input = recipe_.inputs[recipe_.image_input];
    const Size fixed = image_layout(input).size;
    if (options_->size && fixed != size) {
      throw bad_input(fmt::format("--size does not fit this model, which takes {}x{}", fixed.width, fixed.height));
    }
    std::vector<TensorInfo> outputs = session_->outputs();
    if (options_->output_name) {
      named_output_ = output_named(*options_->output_name, outputs);
      outputs = {TensorInfo(outputs[*named_output_])};
    }
    recipe_.preprocess = adjusted(task_->usual_preprocess(input, outputs), options_->preprocess);
    recipe_.preprocess.raw_bytes = takes_raw_pixels(recipe_.preprocess, input);
    if (recipe_.preprocess.raw_bytes && (options_->preprocess.mean || options_->preprocess.deviation)) {
      result().warnings.push_back({"raw_pixels", "--mean and --deviation do not apply to an input of plain integers"});
    }
    result().inputs = recipe_.inputs;
  } catch (const Error& error) {
    result().fail(error);
    session_.reset();
  }
}

bool Entrant::breaks_rules(const std::optional<std::string>& problem) {
  if (!problem) return false;
  result().status = Status::failed;
  result().reason = problem;
  return true;
}

std::vector<protocol::Inference> Entrant::infer(const protocol::Infer& request) {
  auto inferences = session_->worker().call(request, last_run_ * std::ssize(request.steps));
  session_->worker().suspend();
  for (protocol::Inference& inference : inferences) {
    add_quantization(inference.outputs, session_->outputs());
    if (!result().outputs) result().outputs = infos_of(inference.outputs);
    if (named_output_) inference.outputs = {Tensor(inference.outputs.at(*named_output_))};
  }
  return inferences;
}

void Entrant::take(const Batch::Serving& serving) try {
  const std::vector<protocol::Inference> inferences = infer(serving.request);
  load_.add(inferences.back().foreign_time, inferences.back().wall_time);
  if (options_->ovic && breaks_rules(ovic_output_problem(*result().outputs, options_->task))) return;
  std::vector<Duration> times;
  std::size_t taken = 0;
  for (; taken < inferences.size() && !out_of_time_; ++taken) {
    predictions_.push_back(task_->read(inferences[taken].outputs, serving.frames[taken], 0));
    last_run_ = inferences[taken].time;
    if (reached_++ == 0) continue;  // the first image warms up
    times.push_back(last_run_);
    spent_ += last_run_;
    out_of_time_ = options_->budget && spent_ / std::ssize(task_->images()) >= *options_->budget;
  }
  miss(std::span(serving.frames).subspan(taken));
  if (times.empty()) return;
  runs_.add(times);
  batch_medians_.front().push_back(median_ns(times));
} catch (const Error& error) {
  result().fail(error);
  session_.reset();
}

void Entrant::note_output(EvalRecord& evaluation) const {
  const auto at = named_output_ ? named_output_ : predictions_.front().output;
  if (!at) return;
  const std::vector<TensorInfo>& outputs = *result().outputs;
  evaluation.output = outputs[*at].name;
  if (named_output_) return;
  result().warnings.push_back(
      {"chosen_output",
       fmt::format("of the outputs {}, '{}' ({}) was scored, for its shape; --output-name names another",
                   some_of(names_of(outputs)), outputs[*at].name, type_text(outputs[*at]))});
}

void Entrant::miss(std::span<const ImageFrame> frames) {
  if (!out_of_time_) return;
  for (const ImageFrame& frame : frames) predictions_.push_back({.image = frame.image});
}

std::vector<std::vector<Tensor>> Entrant::try_out(const Batch::Serving& serving) {
  std::vector<std::vector<Tensor>> outputs;
  for (protocol::Inference& inference : infer(serving.request)) outputs.push_back(std::move(inference.outputs));
  return outputs;
}

void Entrant::finish(const std::vector<std::string>& broken, std::span<const std::int32_t> unread) {
  if (reached_ == 0) return;
  if (out_of_time_) {
    for (const std::int32_t image : unread) predictions_.push_back({.image = image});
  }
  EvalRecord& evaluation =
      result().evaluation.emplace(EvalRecord{.task = options_->task,
                                             .images = std::ssize(task_->images()) - std::ssize(broken),
                                             .reached = static_cast<std::int64_t>(reached_),
                                             .broken = broken,
                                             .spent_ns = spent_,
                                             .preprocess = recipe_.preprocess,
                                             .label_offset = predictions_.front().label_offset});
  note_output(evaluation);
  if (options_->budget) evaluation.budget_ns = *options_->budget * std::ssize(task_->images());
  if (runs_.count() > 0) result().latency = latency_of(runs_, {runs_.quantile(0.5)});
  result().metrics.emplace();
  if (!task_->has_truth()) return;
  boost::crc_32_type hash;
  for (const Prediction& each : counted()) {
    const std::string& name = task_->images()[each.image];
    hash.process_bytes(name.c_str(), name.size() + 1);
  }
  evaluation.images_hash = fmt::format("{:08x}", hash.checksum());
  task_->describe(counted(), result());
  if (options_->budget) (*result().metrics)[evaluation.headline() + "_reached"] = task_->figure(reached());
}

}  // namespace nndyno
