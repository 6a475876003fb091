#include "nndyno/engine/peak_memory.h"

#include <algorithm>

#include "nndyno/engine/session.h"
#include "nndyno/samples/fit.h"

namespace nndyno {

std::optional<std::int64_t> peak_over_shapes(Device& device, Job job, ModelSamples& samples) {
  std::map<std::vector<Shape>, std::size_t> first_with;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    device.observer().throw_if_interrupted();
    device.observer().progress("finding the samples' shapes",
                               static_cast<double>(i) / static_cast<double>(samples.size()));
    const Inputs inputs = samples.run(i);
    std::vector<Shape> shapes(inputs.tensors.size());
    std::ranges::transform(inputs.tensors, shapes.begin(), [](const Tensor& input) { return input.info.shape; });
    first_with.try_emplace(std::move(shapes), i);
  }
  if (first_with.size() < 2) return std::nullopt;
  Session session(device, job);
  for (const auto& [shapes, index] : first_with) {
    protocol::Bind bind;
    bind.steps.push_back({in_order_of(session.inputs(), samples.run(index).tensors)});
    session.worker().call(bind);
    session.worker().call(protocol::TimeSequential{{.most_runs = 1, .warm_up = true}});  // only warm-up is metered
  }
  return session.worker().call(protocol::ReadMemory{}).peak_bytes;
}

}  // namespace nndyno
