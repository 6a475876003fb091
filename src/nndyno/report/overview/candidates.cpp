#include "nndyno/report/overview/candidates.h"

#include <algorithm>

#include "nndyno/os/file.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/devices.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

const Machine& machine_of(const Measurement& measurement) {
  static const Machine unknown;
  const Machine* machine = nndyno::machine_of(*measurement.document, *measurement.result);
  return machine != nullptr ? *machine : unknown;
}

// The device, and how the workers were placed on it.
auto place_key(const Measurement& measurement) {
  const Machine& machine = machine_of(measurement);
  Settings placing = measurement.document->settings;
  std::erase_if(placing, [](const auto& each) { return each.first != "cpus" && !each.first.starts_with("env."); });
  return std::tuple(measurement.result->device, machine.brand, machine.model, machine.cpu, machine.cpu_count,
                    machine.os, machine.memory_bytes, placing);
}

bool same_program(const Result& a, const Result& b) {
  return a.model.sha256 && a.model.sha256 == b.model.sha256 && a.name == b.name && a.target == b.target && a.runtime &&
         b.runtime && a.runtime->version == b.runtime->version && a.runtime->files_sha256 == b.runtime->files_sha256;
}

bool same_shapes(const Result& a, const Result& b) {
  return a.inputs && b.inputs && std::ranges::equal(*a.inputs, *b.inputs, {}, &TensorInfo::shape, &TensorInfo::shape);
}

bool same_files(const Settings& timed, const Settings& scored) {
  if (!timed.contains("inputs_sha256")) return false;
  if (scored.contains("inputs_sha256")) return timed.at("inputs_sha256") == scored.at("inputs_sha256");
  const auto folder = [](const std::string& path) { return (Path(path) / "").lexically_normal(); };
  return timed.contains("input.0") && scored.contains("images") &&
         folder(timed.at("input.0")) == folder(scored.at("images"));
}

// Generated inputs stand in for samples of the same shapes. The user's own stand only for themselves.
bool same_work(const Measurement& speed, const Measurement& accuracy) {
  const Result& timed = *speed.result;
  const Result& scored = *accuracy.result;
  const Asked asked = asked_of(*speed.document);
  if (timed.throughput || timed.cycle) return false;
  if (timed.generation) return task_kind(scored.evaluation->task).decodes && !asked.prompt_text && !asked.own_inputs;
  if (!asked.own_inputs) return same_shapes(timed, scored);
  const bool prepared_alike = timed.samples && scored.samples && timed.samples->preparation &&
                              timed.samples->preparation == scored.samples->preparation;
  return same_files(speed.document->settings, accuracy.document->settings) &&
         (prepared_alike || same_shapes(timed, scored));
}

std::vector<Measurement> measurements_of(std::span<const Document> documents, bool Asked::* kind) {
  std::vector<Measurement> all;
  for (std::size_t i = 0; i < documents.size(); ++i) {
    if (!(asked_of(documents[i]).*kind)) continue;
    for (const Result& result : documents[i].results) all.push_back({&documents[i], &result, i + 1});
  }
  return all;
}

}  // namespace

std::vector<Contender> contenders_in(std::span<const Document> documents) {
  std::vector<Contender> contenders;
  for (const Measurement& speed : measurements_of(documents, &Asked::times)) {
    if (speed.result->latency || speed.result->generation) contenders.push_back({speed});
  }
  for (const Measurement& accuracy : measurements_of(documents, &Asked::scores)) {
    if (!accuracy.result->evaluation) continue;
    const auto same = std::ranges::find_if(contenders, [&](const Contender& each) {
      return !each.accuracy && same_program(*each.speed->result, *accuracy.result) &&
             place_key(*each.speed) == place_key(accuracy) && same_work(*each.speed, accuracy);
    });
    (same == contenders.end() ? contenders.emplace_back() : *same).accuracy = accuracy;
  }
  return contenders;
}

std::string machine_text(const Measurement& measurement) {
  const std::string& cpu = machine_of(measurement).cpu;
  return measurement.result->device + (cpu.empty() ? "" : " (" + cpu + ")");
}

std::string inputs_text(const Measurement& measurement) {
  const Result& result = *measurement.result;
  if (result.generation) return "a prompt of " + count_text(result.generation->prompt_tokens, "token");
  if (const auto& evaluation = result.evaluation) {
    return task_kind(evaluation->task).decodes ? count_text(evaluation->reached, "window")
                                               : sample_count_text(result, evaluation->reached);
  }
  if (result.samples && result.samples->kind != SampleKind::generated)
    return sample_count_text(result, result.samples->used);
  return asked_of(*measurement.document).own_inputs ? "the inputs given" : "generated inputs";
}

}  // namespace nndyno
