#include "nndyno/measure/setup/record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <ctime>

#include "nndyno/core/version.h"

namespace nndyno {
namespace {

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &parts));
  return text.data();
}

void warn_of_threads(Result& result, const Machine& machine) {
  if (!result.runtime) return;
  const auto cores = static_cast<double>(machine.allowed_cpus.size());
  const double limit = std::min(cores, machine.cpu_quota.value_or(cores));
  if (result.runtime->threads <= limit) return;
  result.warnings.push_back(
      {"too_many_threads",
       fmt::format("threads={}, but the {} allows {:g} {}, so the threads wait for each other", result.runtime->threads,
                   limit < cores ? "container's quota" : "CPU affinity", limit, limit == 1 ? "core" : "cores"),
       {{"threads", result.runtime->threads}, {"cores", limit}}});
}

void warn_of_state(std::vector<Warning>& warnings, const DeviceRecord& device) {
  constexpr double kHot = 80;
  const Machine& last = device.after ? *device.after : device.before;
  if (last.temperature_c >= kHot) {
    warnings.push_back(
        {"hot",
         fmt::format("{} reached {:.0f} °C, and may have slowed itself down", device.name, *last.temperature_c),
         {{"temperature_c", *last.temperature_c}}});
  }
  if (last.governor == "powersave" || last.governor == "conservative") {
    warnings.push_back(
        {"governor", fmt::format("the CPU governor is {}; `performance` gives steadier times", *last.governor)});
  }
}

}  // namespace

Document begin_document(std::string command) {
  return {.command = std::move(command), .nndyno_version = std::string(version()), .started = utc_now()};
}

Document begin_document(std::string command, Device& device, const DeviceOptions& options) {
  Document document = begin_document(std::move(command));
  document.devices.push_back({device.name(), device.probe()});
  if (!options.cpus.empty()) document.settings["cpus"] = fmt::format("{}", fmt::join(options.cpus, ","));
  for (const auto& [key, value] : options.environment) document.settings["env." + key] = value;
  return document;
}

void add_result(Document& document, Result result) {
  document.partial |=
      result.status == Status::interrupted || result.status == Status::crashed || result.status == Status::hung;
  warn_of_threads(result, document.devices.back().before);
  document.results.push_back(std::move(result));
}

void finish_document(Document& document, std::vector<Job>& jobs, Device& device) {
  DeviceRecord& record = document.devices.back();
  try {
    record.after = device.probe();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::interrupted) document.warnings.push_back({"no_last_reading", error.what()});
  }
  warn_of_state(document.warnings, record);
  for (Job& job : jobs) add_result(document, std::move(job.result));
}

}  // namespace nndyno
