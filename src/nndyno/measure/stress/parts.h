// What the files of `stress` offer each other.
#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/commands.h"

namespace nndyno::stressing {

inline Duration duration_of(const StressOptions& options) {
  return options.duration.value_or(std::chrono::seconds(30));
}

// findings.cpp

StressFinding finding_of(const Error& error);

// Counts it with an earlier one like it, or adds it. The first decides the result's status.
void add_finding(Result& result, StressFinding finding);

// A line for a shell. `subject` is the arguments that pick the model or the graph.
std::string repeat_command(const std::vector<std::string>& subject, const Target& target, Scenario scenario,
                           const StressOptions& options);

// leaks.cpp

// While this is false, find_leak() would pass whatever leaked.
bool could_show_leak(const std::vector<Reading>& timeline);

// What still grows steadily at the end of the timeline.
std::optional<Leak> find_leak(const std::vector<Reading>& timeline);

// scenario.cpp

protocol::Stress request_for(Scenario scenario, protocol::StressJob workload, const StressOptions& options);

// Runs the scenario of the job's stress record, and fills that in.
void run_threads(Job& job, const protocol::StressJob& workload, const std::string& repeat, Device& device,
                 const StressOptions& options);

// graphs.cpp

// One job for each target.
std::vector<Job> stress_with_graphs(Device& device, const StressOptions& options);

}  // namespace nndyno::stressing
