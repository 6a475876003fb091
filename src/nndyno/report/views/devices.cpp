#include "nndyno/result/devices.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"

namespace nndyno {
namespace {

// "4x Cortex-A55 1800 MHz + 4x Cortex-A76 2400 MHz"
std::string clusters_text(const Machine& machine) {
  std::vector<std::string> parts;
  for (const Cluster& cluster : machine.clusters) {
    std::string& part =
        parts.emplace_back(fmt::format("{}x {}", cluster.cpus.size(), cluster.core.value_or(machine.cpu)));
    if (cluster.max_mhz) part += fmt::format(" {:.0f} MHz", *cluster.max_mhz);
  }
  return join(parts, " + ");
}

std::string facts_of(const DeviceRecord& device) {
  const Machine& machine = device.before;
  std::vector<std::string> lines;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!trim(value).empty()) lines.push_back(fmt::format("{:<12} {}", name, trim(value)));
  };
  add("model", machine.brand + " " + machine.model);
  add("SoC", machine.soc.value_or(""));
  add("cores", clusters_text(machine));
  add("governor", machine.governor.value_or(""));
  add("system", machine.os + (machine.libc ? ", " + *machine.libc : ""));
  add("memory", bytes_text(machine.memory_bytes));
  if (machine.temperature_c) add("temperature", fmt::format("{:.0f} °C", *machine.temperature_c));
  if (machine.battery)
    add("battery", fmt::format("{:.0f}% {}", 100 * machine.battery->charge, machine.battery->status));
  if (device.link) {
    add("serial", device.link->serial.value_or(""));
    add("round trip", duration_text(device.link->round_trip_ns));
    add("our files", bytes_text(device.cached_bytes.value_or(0)) + " in " + device.link->folder);
  }
  return join(lines, "\n");
}

Line fault_line(const DeviceRecord& device) {
  const std::string& message = device.fault->message;
  return {message.find(device.name) == std::string::npos ? device.name + ": " + message : message, Tone::bad};
}

// A row for each model and target, and a column for each device.
Table medians_table(const Document& document, const std::vector<std::string>& devices, const TimeUnit& unit) {
  Table table{{{"model"}}};
  for (const std::string& device : devices) table.columns.push_back({device, true});
  for (const Result& result : document.results) {
    if (!result.latency) continue;
    const std::string subject = result.name + " on " + result.target;
    const std::size_t column = 1 + (std::ranges::find(devices, result.device) - devices.begin());
    auto row = std::ranges::find_if(
        table.rows, [&](const auto& cells) { return cells.front() == subject && cells.at(column) == "-"; });
    if (row == table.rows.end()) row = table.rows.emplace(row, table.columns.size(), "-");
    row->front() = subject;
    row->at(column) = unit(result.latency->median_ns);
    if (result.status != Status::ok) row->at(column) += fmt::format(" ({})", name_of(result.status));
  }
  return table;
}

}  // namespace

Page devices_details(const Document& document) {
  Page page;
  for (const DeviceRecord& device : document.devices) {
    if (device.fault) {
      page.emplace_back(fault_line(device));
    } else if (asked_of(document).clean) {
      page.emplace_back(
          Line{fmt::format("removed {} from {}", bytes_text(device.cached_bytes.value_or(0)), device.name)});
    } else {
      page.emplace_back(Line{fmt::format("{} ({})", device.name, device.platform.value_or("")), Tone::heading});
      page.emplace_back(Verbatim{facts_of(device)});
    }
  }
  return page;
}

Table devices_table(const Document& document) {
  Table table{{{"device"}, {"platform"}, {"model"}, {"soc"}, {"cores"}, {"os"}}};
  table.columns.insert(table.columns.end(),
                       {{"memory_bytes", true}, {"temperature_c", true}, {"cached_bytes", true}, {"reason"}});
  for (const DeviceRecord& device : document.devices) {
    const Machine& machine = device.before;
    table.rows.push_back({device.name, device.platform.value_or(""), machine.model, machine.soc.value_or(""),
                          clusters_text(machine), machine.os, device.fault ? "" : std::to_string(machine.memory_bytes),
                          exact_text(machine.temperature_c), exact_text(device.cached_bytes),
                          device.fault ? device.fault->message : ""});
  }
  return table;
}

Page devices_answer(const Document& document) {
  std::vector<std::string> names;
  for (const DeviceRecord& device : document.devices) {
    if (!device.fault) names.push_back(device.name);
  }
  const std::string count =
      fmt::format("{} of {} answered", names.size(), count_text(std::ssize(document.devices), "device"));
  return {Line{count + (names.empty() ? "" : ": " + join(names)),
               names.size() < document.devices.size() ? Tone::bad : Tone::plain}};
}

Page each_device_in_turn(const Document& document, const std::function<Page(const Document&)>& page_of_one) {
  Page page;
  for (const std::string& device : device_names(document)) {
    const Document part = part_on(document, device);
    Page own = part.results.empty() ? Page() : page_of_one(part);
    if (part.devices.front().fault) own.insert(own.begin(), fault_line(part.devices.front()));
    if (!own.empty()) page.emplace_back(Line{device, Tone::heading});
    std::ranges::move(own, std::back_inserter(page));
  }
  return page;
}

Page medians_by_device(const Document& document) {
  const TimeUnit unit = TimeUnit::of(document);
  Table medians = medians_table(document, device_names(document), unit);
  if (medians.rows.empty()) return {};
  return {Line{fmt::format("medians in {}; devices are timed apart, so they get no verdict", unit.name), Tone::heading},
          std::move(medians)};
}

Table table_by_device(const Document& document, Table (*table_of_one)(const Document&)) {
  Table table;
  for (const std::string& device : device_names(document)) {
    const Document part = part_on(document, device);
    if (part.results.empty()) continue;
    Table own = table_of_one(part);
    if (std::ranges::count(own.columns, "device", &Column::title) > 0) return table_of_one(document);
    table.columns = std::move(own.columns);
    table.columns.insert(table.columns.begin(), Column{"device"});
    for (auto& row : own.rows) {
      row.insert(row.begin(), device);
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

}  // namespace nndyno
