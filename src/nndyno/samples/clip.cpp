#include "nndyno/samples/clip.h"

#include "nndyno/core/wording.h"

namespace nndyno {

void ClipOutputs::add(const protocol::Step& step, std::vector<Tensor> outputs) {
  if (runs_++ == 0) {
    for (const protocol::Carry& carry : step.carry) carried_.push_back({carry.output});
  }
  const auto is_state = [&](const Tensor& output) { return find_by_name(output.info, carried_).has_value(); };
  if (!std::ranges::all_of(outputs, is_state)) std::erase_if(outputs, is_state);
  if (runs_ == 1) {
    for (const Tensor& output : outputs) all_.push_back({output.info});
    alike_.resize(all_.size(), true);
    elements_.resize(all_.size());
  }
  for (std::size_t i = 0; i < all_.size(); ++i) {
    const auto& [info, data] = outputs.at(i);
    require(info.dtype != DType::other, "output '" + info.name + "' is no tensor, so a clip's runs cannot be joined");
    alike_[i] = alike_[i] && info.shape == all_[i].info.shape;
    elements_[i] += static_cast<std::int64_t>(element_count(info.shape));
    all_[i].data.insert(all_[i].data.end(), data.begin(), data.end());
  }
}

std::vector<Tensor> ClipOutputs::take() && {
  for (std::size_t i = 0; i < all_.size(); ++i) {
    TensorInfo& info = all_[i].info;
    info.dim_names.clear();
    info.shape.insert(info.shape.begin(), runs_);
    if (info.quantization) ++info.quantization->axis;
    if (!alike_[i]) info.shape = {1, elements_[i]};
  }
  return std::move(all_);
}

void settle_state(protocol::Step& step, const std::vector<Tensor>& last_outputs) {
  for (const auto& [output, input] : std::exchange(step.carry, {})) {
    const auto from = find_by_name({output}, infos_of(last_outputs));
    const auto to = find_by_name({input}, infos_of(step.inputs));
    if (!step.continues || !from || !to) continue;
    Tensor& state = step.inputs[*to];
    if (state.data.size() != last_outputs[*from].data.size()) state.info.shape = last_outputs[*from].info.shape;
    state.data = last_outputs[*from].data;
  }
}

}  // namespace nndyno
