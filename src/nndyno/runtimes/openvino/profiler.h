#pragma once

#include <map>

#include "nndyno/runtimes/openvino/core.h"

namespace nndyno::runtimes::openvino {

// OpenVINO keeps only each operator's mean since the first run. Two readings of it give the mean of the runs between
// them, so that a slow start or one disturbance does not spread to all the others.
class Profiler {
 public:
  explicit Profiler(const Api& api) : api_(&api) {}

  // `runs` is how many there have been in all.
  void read(ov_infer_request_t* request, std::int64_t runs) {
    if (runs == runs_) return;
    auto list = api_->get<ov_profiling_info_list_t>(api_->infer_request_get_profiling_info, request);
    const Owned<ov_profiling_info_list_t> owned(&list, api_->profiling_info_list_free);
    std::vector<Mean> means;
    std::map<std::string, int> seen;  // names can repeat
    for (const ov_profiling_info_t& info : std::span(list.profiling_infos, list.size)) {
      Node& node = nodes_.try_emplace({info.node_name, seen[info.node_name]++}, Node{info.node_name, info.node_type})
                       .first->second;
      node.executed |= info.status == ov_profiling_info_t::EXECUTED;
      const Duration total = std::chrono::microseconds(info.real_time) * runs;
      const Duration added = total - std::exchange(node.total, total);
      means.push_back({&node, std::max(added / (runs - runs_), Duration{})});
    }
    stretches_.emplace_back(runs_ = runs, std::move(means));
  }

  // Each run is given the means of its stretch.
  std::vector<OperatorTime> times(const std::string& device) const {
    std::vector<OperatorTime> times;
    std::int64_t run = 0;
    for (const auto& [end, means] : stretches_) {
      for (; run < end; ++run) {
        for (const auto& [node, time] : means) {
          if (node->executed) times.push_back({node->name, node->type, device, run, std::nullopt, time});
        }
      }
    }
    return times;
  }

 private:
  struct Node {
    std::string name;
    std::string type;
    bool executed = false;  // in any reading: a mean below 1 µs is called "not run", as a fused node is
    Duration total{};
  };
  struct Mean {
    const Node* node;
    Duration time;
  };

  const Api* api_;
  std::int64_t runs_ = 0;
  std::map<std::pair<std::string, int>, Node> nodes_;
  std::vector<std::pair<std::int64_t, std::vector<Mean>>> stretches_;  // each with the run at which it ends
};

}  // namespace nndyno::runtimes::openvino
