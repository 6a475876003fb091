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
    std::vector<OperatorTime> means;
    std::map<std::string, int> seen;  // names can repeat
    for (const ov_profiling_info_t& info : std::span(list.profiling_infos, list.size)) {
      if (info.status != ov_profiling_info_t::EXECUTED) continue;
      const Duration total = std::chrono::microseconds(info.real_time) * runs;
      const Duration added = total - std::exchange(totals_[{info.node_name, seen[info.node_name]++}], total);
      means.push_back({.name = info.node_name,
                       .type = info.node_type,
                       .duration_ns = std::max(added / (runs - runs_), Duration{})});
    }
    stretches_.emplace_back(runs_ = runs, std::move(means));
  }

  // Each run is given the means of its stretch.
  std::vector<OperatorTime> times(const std::string& device) const {
    std::vector<OperatorTime> times;
    std::int64_t run = 0;
    for (const auto& [end, means] : stretches_) {
      for (; run < end; ++run) {
        for (const OperatorTime& mean : means) {
          times.push_back({mean.name, mean.type, device, run, std::nullopt, mean.duration_ns});
        }
      }
    }
    return times;
  }

 private:
  const Api* api_;
  std::int64_t runs_ = 0;
  std::map<std::pair<std::string, int>, Duration> totals_;
  std::vector<std::pair<std::int64_t, std::vector<OperatorTime>>> stretches_;  // each with the run at which it ends
};

}  // namespace nndyno::runtimes::openvino
