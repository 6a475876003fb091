#include "nndyno/runtimes/litert/profile.h"

#include <set>

namespace nndyno::runtimes::litert {
namespace {

bool is_operator(const c::Event& event) { return event.kind == c::Event::builtin_operator; }

bool is_inside_delegate(const c::Event& event) {
  return event.kind == c::Event::delegate_operator || event.kind == c::Event::profiled_delegate_operator;
}

// Delegates' nodes are not in the file, except for an NPU's.
bool is_delegate(const c::Event& event, const Graph& graph) {
  return graph.operator_name(event.subgraph, event.node).empty() || std::string_view(event.tag) == "DISPATCH_OP";
}

bool calls_subgraphs(std::string_view type) {
  return type == "WHILE" || type == "IF" || type == "CALL_ONCE" || type == "STABLEHLO_COMPOSITE";
}

}  // namespace

std::vector<OperatorTime> operator_times(std::span<const c::Event> events, const Graph& graph,
                                         const Accelerator& accelerator) {
  using std::chrono::microseconds;
  const std::string kernels = accelerator.is_delegate() ? "builtin" : accelerator.name;
  std::vector<OperatorTime> times;
  std::int64_t run = -1;
  std::uint64_t run_start = 0;
  int delegated = 0;  // so far in this run, which is all that names them
  const auto next_name = [&] { return accelerator.name + "_" + std::to_string(delegated++); };
  for (auto event = events.begin(); event != events.end(); ++event) {
    OperatorTime time{.type = event->tag, .run = run, .duration_ns = microseconds(event->elapsed_us)};
    if (time.type == "LiteRT::Run[buffer registration]") {
      ++run;
      delegated = 0;
      run_start = event->start_us;
    } else if (is_inside_delegate(*event)) {
      time.name = next_name();
      time.ran_on = accelerator.name;
      times.push_back(time);
    } else if (is_operator(*event) && !calls_subgraphs(time.type)) {
      const bool delegate = is_delegate(*event, graph);
      if (delegate && event + 1 != events.end() && is_inside_delegate(event[1])) continue;  // its parts follow

      time.name = delegate ? next_name() : graph.operator_name(event->subgraph, event->node);
      time.ran_on = delegate ? accelerator.name : kernels;
      time.start_ns = microseconds(event->start_us - run_start);
      times.push_back(time);
    }
  }
  return times;
}

Placement placement_in(std::span<const c::Event> events, const Graph& graph) {
  Placement placement;
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
  for (const c::Event& event : events) {
    placement.any_delegated |= is_inside_delegate(event);  // some builds give only a delegate's parts
    if (!is_operator(event) || !seen.emplace(event.subgraph, event.node).second) continue;
    if (is_delegate(event, graph)) {
      placement.any_delegated = true;
    } else {
      placement.left_behind.emplace_back(event.tag);
      placement.nested |= calls_subgraphs(event.tag);
    }
  }
  return placement;
}

}  // namespace nndyno::runtimes::litert
