#include "nndyno/runtimes/onnxruntime/profile.h"

#include <nlohmann/json.hpp>

#include "nndyno/runtimes/onnxruntime/providers.h"

namespace nndyno::runtimes::ort {

std::vector<OperatorTime> read_profile(const Path& trace) {
  constexpr std::string_view kSuffix = "_kernel_time";
  std::vector<OperatorTime> times;
  std::size_t first_of_run = 0;
  std::int64_t run = 0;
  // Each event is written when it ends, so a run follows its operators.
  for (const auto& event : nlohmann::json::parse(FileBytes(trace).text())) {
    const std::string name = event.value("name", "");
    const auto microseconds = [&](const char* key) { return std::chrono::microseconds(event.value(key, 0LL)); };
    if (name == "model_run") {
      for (; first_of_run < times.size(); ++first_of_run) *times[first_of_run].start_ns -= microseconds("ts");
      ++run;
    } else if (name.ends_with(kSuffix)) {
      const std::string type = event.at("args").value("op_name", "");
      if (type == "If" || type == "Loop" || type == "Scan") continue;  // the operators inside have their own events
      times.push_back({.name = name.substr(0, name.size() - kSuffix.size()),
                       .type = type,
                       .ran_on = short_name(event.at("args").value("provider", "")),
                       .run = run,
                       .start_ns = microseconds("ts"),
                       .duration_ns = microseconds("dur")});
    }
  }
  return times;
}

}  // namespace nndyno::runtimes::ort
