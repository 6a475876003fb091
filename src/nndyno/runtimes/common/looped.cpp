#include "nndyno/runtimes/common/looped.h"

namespace nndyno::runtimes {
namespace {

template <class Named>
Ports ports_among(std::vector<TensorInfo> infos, const Feedback& feedback, Named named) {
  Ports ports{.all = std::move(infos)};
  ports.fed.resize(ports.all.size());
  for (std::size_t i = 0; i < feedback.size(); ++i) {
    const TensorInfo wanted = named(feedback[i]);
    if (wanted.name.empty()) continue;
    const auto at = find_by_name(wanted, ports.all);
    if (!at) throw Error(ErrorKind::unsupported, "the runtime lists no tensor '" + wanted.name + "' to feed back");
    ports.fed[*at] = i;
  }
  for (std::size_t i = 0; i < ports.all.size(); ++i) {
    if (ports.fed[i]) continue;
    ports.others.push_back(ports.all[i]);
    ports.places.push_back(i);
  }
  return ports;
}

}  // namespace

Ports Ports::of_inputs(std::vector<TensorInfo> inputs, const Feedback& feedback) {
  return ports_among(std::move(inputs), feedback, [](const adapter::Feedback& each) { return each.input; });
}

Ports Ports::of_outputs(std::vector<TensorInfo> outputs, const Feedback& feedback) {
  return ports_among(std::move(outputs), feedback,
                     [](const adapter::Feedback& each) { return TensorInfo{each.output}; });
}

std::size_t Ports::place_of(const std::string& name) const {
  const auto at = find_by_name({name}, all);
  if (!at || !fed[*at]) throw bad_input("no tensor '" + name + "' stays with the runtime");
  return *at;
}

}  // namespace nndyno::runtimes
