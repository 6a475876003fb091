#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/measure/stress/parts.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/stats/distribution.h"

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

using Gauge = std::function<std::optional<std::int64_t>(const Reading&)>;

// Growth per iteration, if each of five stretches lies above the one before, and the last has not levelled off.
std::optional<double> steady_growth(std::span<const Reading> all, const Gauge& what, double least) {
  constexpr std::size_t kStretches = 5;
  std::vector<Reading> readings;
  std::ranges::copy_if(all, std::back_inserter(readings), [&](const Reading& one) { return what(one).has_value(); });
  const std::size_t length = readings.size() / kStretches;
  if (length < 3) return std::nullopt;
  std::vector<double> levels;
  std::vector<double> iterations;
  for (std::size_t i = 0; i < kStretches; ++i) {
    std::vector<double> values;
    std::vector<double> counts;
    for (const Reading& reading : std::span(readings).last((kStretches - i) * length).first(length)) {
      values.push_back(static_cast<double>(*what(reading)));
      counts.push_back(static_cast<double>(reading.iterations));
    }
    if (i > 0 && (std::ranges::min(values) <= levels.back() || median(counts) <= iterations.back()))
      return std::nullopt;
    levels.push_back(median(values));
    iterations.push_back(median(counts));
  }
  const auto slope_from = [&](std::size_t i) {
    return (levels.back() - levels[i]) / (iterations.back() - iterations[i]);
  };
  if (levels.back() - levels.front() < least || slope_from(kStretches - 2) < slope_from(0) / 2) return std::nullopt;
  return slope_from(0);
}

}  // namespace

StressFinding finding_of(const Error& error) {
  Result failed;
  failed.fail(error);
  return {std::string(name_of(failed.status)), error.what(), failed.fault};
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
    for (const auto& [name, path] : inputs.files) add({"--input", named(name, path)});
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

std::optional<Leak> find_leak(const std::vector<Reading>& timeline) {
  struct Watched {
    const char* name;
    Gauge member;
    double least;
  };
  // The heap's count is exact. Resident memory also sees what is mapped, but creeps as the heap fragments.
  // A GPU's buffer has a handle on the heap too, so the GPU comes first.
  for (const auto& [name, member, least] :
       {Watched{"descriptors", &Reading::descriptors, 8}, Watched{"threads", &Reading::threads, 8},
        Watched{"device_bytes", &Reading::device_bytes, 4e6}, Watched{"heap_bytes", &Reading::heap_bytes, 256e3},
        Watched{"resident_bytes", &Reading::resident_bytes, 32e6}}) {
    if (const auto growth = steady_growth(std::span(timeline).last(timeline.size() / 2), member, least))
      return Leak{name, *growth};
  }
  return std::nullopt;
}

}  // namespace nndyno::stressing
