#include "nndyno/engine/record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <ctime>
#include <set>
#include <thread>

#include "nndyno/core/duration.h"
#include "nndyno/core/runtime.h"
#include "nndyno/core/text.h"
#include "nndyno/device/remote/address.h"
#include "nndyno/device/remote/remote.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/order.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/store/folder.h"
#include "nndyno/store/sha256.h"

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
  if (result.runtime->threads <= limit || has_doubt(result.warnings, Doubt::too_many_threads)) return;
  result.warnings.push_back(
      {Doubt::too_many_threads,
       fmt::format("threads={}, but the {} allows {:g} {}, so the threads wait for each other", result.runtime->threads,
                   limit < cores ? "container's quota" : "CPU affinity", limit, limit == 1 ? "core" : "cores"),
       {{"threads", result.runtime->threads}, {"cores", limit}}});
}

// No process has a size of 0, so the system did not say.
void drop_unread_memory(Result& result) {
  if (!result.costs || !result.costs->memory || result.costs->memory->process_bytes > 0) return;
  result.costs->memory.reset();
  if (result.processes) {
    for (ProcessRecord& process : *result.processes) process.memory.reset();
  }
  result.warnings.push_back(
      {Doubt::no_reading, result.device + " gives no reading of resident memory, so none is reported"});
}

void warn_of_state(std::vector<Warning>& warnings, const DeviceRecord& device) {
  constexpr double kHot = 80;
  const Machine& last = device.after ? *device.after : device.before;
  if (last.temperature_c >= kHot) {
    warnings.push_back(
        {Doubt::hot,
         fmt::format("{} reached {:.0f} °C, and may have slowed itself down", device.name, *last.temperature_c),
         {{"temperature_c", *last.temperature_c}}});
  }
  if (last.governor == "powersave" || last.governor == "conservative") {
    warnings.push_back(
        {Doubt::governor, fmt::format("the CPU governor is {}; `performance` gives steadier times", *last.governor)});
  }
}

// An input flag may be meant for some of the models. If it fits none, they all ran on inputs that nobody asked for.
void fail_unused_inputs(std::vector<Result>& results) {
  using Function = std::pair<std::string, std::vector<std::string>>;
  std::set<Function> all;
  std::map<std::string, std::set<Function>> unused_by;
  for (const Result& result : results) {
    if (!result.inputs && result.status != Status::skipped && result.status != Status::ok)
      return;                                                                                   // it may have fitted
    if (!result.inputs && result.change && result.change->fate == Presence::unchanged) return;  // likewise
    if (!result.inputs) continue;
    const Function function{result.model_name(), names_of(*result.inputs)};
    all.insert(function);
    for (const Warning& warning : result.warnings) {
      if (warning.unused) unused_by[*warning.unused].insert(function);
    }
  }
  for (const auto& [problem, functions] : unused_by) {
    for (Result& result : results) {
      if (functions == all && result.status == Status::ok)
        result.fail(bad_input(problem + "; it fits none of the models"));
    }
  }
}

std::optional<LinkRecord> link_of(const Device& device) {
  if (device.remote() == nullptr) return std::nullopt;
  return LinkRecord{device.round_trip(), device.remote()->sent_bytes(), device.remote()->login().folder,
                    remote::serial_of(device.name())};
}

}  // namespace

DeviceRecord read_device(Device& device) {
  return {
      .name = device.name(), .before = device.probe(), .platform = device.platform().name(), .link = link_of(device)};
}

std::optional<double> wait_for_temperature(Device& device, double celsius, Duration limit) {
  const auto deadline = Clock::now() + limit;
  std::optional<double> now = device.probe().temperature_c;
  for (; now > celsius && Clock::now() < deadline; now = device.probe().temperature_c) {
    device.observer().progress(fmt::format("cooling from {:.1f} to {:g} °C", *now, celsius));
    std::this_thread::sleep_for(std::min<Duration>(deadline - Clock::now(), std::chrono::seconds(1)));
  }
  return now;
}

void cool_down(Device& device, std::vector<Warning>& warnings) try {
  const std::optional<double> wanted = device.options().cool_to_c;
  if (!wanted) return;
  const std::optional<double> now = wait_for_temperature(device, *wanted, device.options().cool_limit);
  if (!now)
    warnings.push_back({Doubt::no_temperature, device.name() + " shows no temperature, so --cool-to did not wait"});
  if (now <= wanted) return;
  warnings.push_back({Doubt::not_cooled,
                      fmt::format("{} was still at {:.1f} °C after {}, and --cool-to is {:g}; raise --cool-limit",
                                  device.name(), *now, duration_text(device.options().cool_limit), *wanted),
                      {{"temperature_c", *now}}});
} catch (const Error& error) {
  if (!error.ends_run()) throw;  // the work that follows meets the same error, and records it
}

Document begin_document(std::string command) {
  return {.command = std::move(command), .nndyno_version = std::string(version()), .started = utc_now()};
}

Document begin_document(std::string command, Device& device, const DeviceOptions& options, bool cools_later) {
  Document document = begin_document(std::move(command));
  cool_down(device, document.warnings);
  document.devices.push_back(read_device(device));
  if (options.cool_to_c) document.settings["cool_to_c"] = fmt::format("{}", *options.cool_to_c);
  if (!options.cool_to_c && !cools_later && options.cool_limit != DeviceOptions().cool_limit)
    warn_of_unused(document, "--cool-limit", "it limits the wait for --cool-to");
  if (options.cores) document.settings["cpus"] = name_of(*options.cores);
  if (!options.cpus.empty()) document.settings["cpus"] = fmt::format("{}", fmt::join(options.cpus, ","));
  for (const auto& [key, value] : options.environment) document.settings["env." + key] = value;
  return document;
}

void record_inputs(Document& document, const InputOptions& options) {
  Settings& settings = document.settings;
  settings["seed"] = std::to_string(options.seed);
  std::vector<Path> files;
  std::string folders;
  for (const auto& [name, path, only_images] : options.files) {
    settings["input." + (name.empty() ? std::to_string(files.size()) : name)] = path;
    files.emplace_back(path);
    if (std::error_code absent; !std::filesystem::is_directory(path, absent)) continue;
    std::uint64_t sum = 0;  // the same in any order, and with no need to read a large dataset whole
    for_each_file(path, [&](const Path& file) { sum += key_of_file(file).hash; });
    folders += std::to_string(sum);
  }
  if (!files.empty()) settings["inputs_sha256"] = sha256_of_all(files);
  if (!folders.empty()) settings["inputs_sha256"] = sha256_of_text(settings["inputs_sha256"] + folders);
  if (options.decoding.greedy) settings["greedy"] = "true";
  if (options.audio.output_rate) settings["output_rate"] = std::to_string(*options.audio.output_rate);
  if (options.count) settings["input_count"] = std::to_string(*options.count);
  for (auto [key, value, kind] : preparation_flags(options)) {
    std::ranges::replace(key, '-', '_');
    settings[key] += (settings[key].empty() ? "" : ",") + value;
  }
  for (const auto& [name, size] : options.dims) settings["dim." + name] = std::to_string(size);
  for (const auto& [name, shape] : options.shapes) settings["shape." + name] = shape_text(shape);
  for (const auto& [name, fill] : options.fills) settings["fill." + name] = fill;
}

void warn_of_idle_flags(Document& document, const InputOptions& options) {
  for (const PreparationFlag& flag : idle_flags(options))
    warn_of_unused(document, "--" + flag.name, "no --input is " + flag.needs());
  if (options.count && options.files.empty())
    warn_of_unused(document, "--input-count", "it picks among the samples of --input");
}

void warn_once(Document& document, const Warning& warning) {
  if (std::ranges::count(document.warnings, warning.message, &Warning::message) == 0)
    document.warnings.push_back(warning);
}

void warn_if_new(Result& result, const Warning& warning) {
  if (std::ranges::count(result.warnings, warning.code, &Warning::code) == 0) result.warnings.push_back(warning);
}

void warn_of_unused(Document& document, std::string_view flag, std::string_view cause) {
  document.warnings.push_back({Doubt::unused_option, fmt::format("{} had no effect: {}", flag, cause)});
}

void add_result(Document& document, Job& job) {
  for (const Warning& warning : job.model ? job.model->folder_warnings : std::vector<Warning>())
    warn_once(document, warning);
  Result& result = job.result;
  document.partial |= cut_short(result.status) || result.status == Status::crashed || result.status == Status::hung;
  if (job.target.label) result.label = job.target.label;
  warn_of_threads(result, document.devices.back().before);
  drop_unread_memory(result);
  document.results.push_back(std::move(result));
}

void finish_document(Document& document, std::vector<Job>& jobs, Device& device) {
  DeviceRecord& record = document.devices.back();
  try {
    record.after = device.probe();
  } catch (const Error& error) {
    if (!error.ends_run()) document.warnings.push_back({Doubt::no_last_reading, error.what()});
  }
  record.link = link_of(device);
  warn_of_state(document.warnings, record);
  for (Job& job : jobs) add_result(document, job);
  fail_unused_inputs(document.results);
  void_verdicts(document);
}

}  // namespace nndyno
