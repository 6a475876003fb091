#include "nndyno/engine/model_subject.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/composite.h"
#include "nndyno/formats/format.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/fit.h"

namespace nndyno {
namespace {

bool may_draw_numbers(const ModelSummary& summary) {
  return std::ranges::any_of(summary.operators, [](const auto& entry) {
    const std::string type = lowercase(entry.first);
    return type.find("rand") != std::string::npos || type == "multinomial" || type == "bernoulli";
  });
}

}  // namespace

void ModelSubject::keep_output(const std::string& name) {
  kept_ = find_by_name({.name = name}, session().outputs());
  if (kept_) return;
  const std::vector<std::string> names = names_of(session().outputs());
  const auto guess = nearest(name, names);
  throw bad_input(fmt::format("--output-name: the model has no output '{}'; {}", name,
                              guess ? "did you mean '" + *guess + "'?" : "it has " + some_of(names)));
}

std::vector<TensorInfo> ModelSubject::outputs() const {
  return kept_ ? std::vector{session().outputs()[*kept_]} : session().outputs();
}

void ModelSubject::probe(const std::vector<Tensor>& inputs, bool streamed) {
  const ModelSummary& summary = job().model->summary;
  const State state = format_of(summary.format).state;
  resets_ = state != State::none || job().model->parts;
  if (job().model->parts || (streamed && !may_draw_numbers(summary)))
    return;  // a first chunk of silence would tell nothing
  if (state != State::slow_to_reset && !may_draw_numbers(summary)) return;
  const auto repeats = [&](bool reset) {
    resets_ = reset;
    protocol::Infer request{{{inputs}, {inputs}}};
    const auto runs = answer(request);
    return std::ranges::equal(runs[0].outputs, runs[1].outputs, {}, &Tensor::data, &Tensor::data);
  };
  const bool steady = repeats(false);
  if (!steady && may_draw_numbers(summary) && !repeats(true)) {
    result().warnings.push_back({Doubt::random_outputs,
                                 "the model draws random numbers, so it answers one sample differently each time; turn "
                                 "that off, as with --fill on the input that scales its noise"});
  }
  resets_ = !steady || streamed || state == State::quick_to_reset;
}

std::vector<protocol::Inference> ModelSubject::run(protocol::Infer& request) {
  for (protocol::Step& step : request.steps) step.reset = resets_ && !step.continues;
  std::vector<protocol::Inference> inferences = Subject::run(request);
  for (protocol::Inference& inference : inferences) {
    for (Tensor& output : inference.outputs) output = as_plain(std::move(output));
    if (!result().outputs) result().outputs = infos_of(inference.outputs);
    if (kept_) inference.outputs = {Tensor(inference.outputs.at(*kept_))};
    if (digest) digest(inference.outputs);
  }
  return inferences;
}

}  // namespace nndyno
