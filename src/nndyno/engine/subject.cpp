#include "nndyno/engine/subject.h"

#include <algorithm>

namespace nndyno {

void Subject::attempt(const std::function<void()>& action) {
  if (!job_->runnable()) return;
  if (session_ != own_session_.get()) return action();
  if (guarded(*job_, action)) return;
  own_session_.reset();
  session_ = nullptr;
}

void Subject::open(std::shared_ptr<Session> session) {
  own_session_ = std::move(session);
  session_ = own_session_.get();
  session_->explain();
  session_->worker().suspend();
}

std::vector<protocol::Inference> Subject::answer(protocol::Infer& request) {
  std::vector<protocol::Inference> inferences = run(request);
  if (own_session_) session_->worker().suspend();
  if (inferences.size() != request.steps.size()) throw protocol::malformed();
  output_bytes_ = 0;
  for (const protocol::Inference& inference : inferences) {
    std::size_t bytes = 0;
    for (const Tensor& output : inference.outputs) bytes += output.data.size();
    output_bytes_ = std::max(output_bytes_, bytes);
  }
  if (!request.meter_load || inferences.empty()) return inferences;
  last_run_ = inferences.back().time;
  load_.add(inferences.back().foreign_time, inferences.back().wall_time);
  return inferences;
}

std::vector<Tensor> Subject::answer(const Clip& clip, bool meter_load, std::vector<Duration>& runs) {
  const std::size_t at_a_time = clip.streamed ? 512 : 1;
  const Pieces next = clip.from_start();
  ClipOutputs outputs;
  for (std::optional<Piece> piece = next(); piece;) {
    protocol::Infer request{.meter_load = meter_load};
    for (; piece && request.steps.size() < at_a_time; piece = next()) request.steps.push_back(std::move(piece->step));
    for (std::size_t i = 0; protocol::Inference& run : answer(request)) {
      if (last_chunk_answers) outputs = {};
      outputs.add(request.steps[i++], std::move(run.outputs));
      runs.push_back(run.time);
    }
  }
  std::vector<Tensor> all = std::move(outputs).take();
  for (Tensor& output : last_chunk_answers ? std::span(all) : std::span<Tensor>())
    output.info.shape.erase(output.info.shape.begin());
  return all;
}

std::vector<protocol::Inference> Subject::run(protocol::Infer& request) {
  auto inferences = session_->worker().call(request, last_run_ * std::ssize(request.steps));
  for (protocol::Inference& inference : inferences) add_quantization(inference.outputs, session_->outputs());
  return inferences;
}

}  // namespace nndyno
