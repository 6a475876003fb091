#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "nndyno/core/fault.h"
#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/measure/stress/parts.h"
#include "nndyno/result/outcome.h"
#include "nndyno/samples/prepare/prepare.h"

namespace nndyno::stressing {
namespace {

std::string without_numbers(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isdigit(c) != 0 || c == '-' || c == '.'; });
  return text;
}

// An abort always ends in the same few frames of the C library, so it takes more than those to tell two apart.
bool alike(const StressFinding& a, const StressFinding& b) {
  constexpr std::size_t kFrames = 8;
  const auto top = [](const StressFinding& finding) {
    auto stack = finding.fault.value_or(Fault()).stack.value_or(std::vector<std::string>());
    stack.resize(kFrames);
    return stack;
  };
  return without_numbers(a.reason) == without_numbers(b.reason) && top(a) == top(b);
}

std::string time_flag(Duration time) { return fmt::format("{}s", std::chrono::duration<double>(time).count()); }

std::string named(const std::string& name, const std::string& value) {
  return name.empty() ? value : name + "=" + value;
}

}  // namespace

StressFinding finding_of(const Error& error) {
  return {std::string(name_of(status_of(error.kind()))), error.what(), fault_of(error)};
}

void add_finding(Result& result, StressFinding finding) {
  std::vector<StressFinding>& findings = result.stress->findings;
  if (findings.empty()) {
    result.status = *enum_named<Status>(finding.status);
    result.reason = finding.reason;
    result.fault = finding.fault;
  }
  const auto like =
      std::ranges::find_if(findings, [&](const StressFinding& earlier) { return alike(earlier, finding); });
  if (like != findings.end()) {
    ++like->count;
  } else {
    findings.push_back(std::move(finding));
  }
}

std::string repeat_command(const std::vector<std::string>& subject, const Target& target, Scenario scenario,
                           const StressOptions& options) {
  std::string line = "nndyno stress";
  const auto add = [&](const std::vector<std::string>& words) {
    for (const std::string& word : words) line += " " + for_shell(word);
  };
  add(subject);
  add({"--on", target_text(target), "--scenario", std::string(name_of(scenario))});
  if (scenario != Scenario::random) {
    const InputOptions& inputs = options.inputs;
    add({"--threads", std::to_string(options.threads), "--processes", std::to_string(options.processes), "--duration",
         time_flag(duration_of(options)), "--seed", std::to_string(inputs.seed)});
    if (options.shared) add({"--shared"});
    for (const auto& [name, path, only_images] : inputs.files) add({"--input", named(name, path)});
    for (const auto& [name, shape] : inputs.shapes) add({"--shape", named(name, shape_text(shape))});
    for (const auto& [name, size] : inputs.dims) add({"--dim", named(name, std::to_string(size))});
    for (const auto& [name, fill] : inputs.fills) add({"--fill", named(name, fill)});
    if (inputs.count) add({"--input-count", std::to_string(*inputs.count)});
    for (const PreparationFlag& flag : preparation_flags(inputs)) add({"--" + flag.name, flag.value});
  }
  if (scenario == Scenario::degrade) add({"--max-slowdown", fmt::format("{:g}%", 100 * options.max_slowdown)});
  if (options.compile_only) add({"--compile-only"});
  const DeviceOptions& device = options.device;
  for (const std::string& name : device.names) add({"--device", name});
  if (device.cores) add({"--cpus", std::string(name_of(*device.cores))});
  if (device.timeout != DeviceOptions().timeout) add({"--timeout", time_flag(device.timeout)});
  if (!device.cpus.empty()) add({"--cpus", fmt::format("{}", fmt::join(device.cpus, ","))});
  for (const auto& [name, value] : device.environment) add({"--env", named(name, value)});
  return line;
}

}  // namespace nndyno::stressing
