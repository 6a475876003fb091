#include "nndyno/measure/eval/against.h"

#include "nndyno/core/containers.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/eval/verdicts.h"
#include "nndyno/measure/gate/gate.h"
#include "nndyno/tasks/evaluate.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

// One model on one target, after its old version if it has one. The results go back into their jobs.
void score_versions(const EvalOptions& options, std::vector<Job>& jobs, const std::vector<std::size_t>& places,
                    Device& device, Document& whole) {
  std::vector<Job> versions = mapped(places, [&](std::size_t place) { return jobs[place]; });
  if (std::ranges::none_of(versions, &Job::runnable)) return;
  if (versions.size() == 1 && task_kind(options.task).against_first) return;
  Document part = evaluate(options, std::move(versions), device);
  for (std::size_t i = 0; i < places.size(); ++i) {
    Result& result = jobs[places[i]].result = std::move(part.results[i]);
    const auto old = static_cast<std::int64_t>(places.front());
    if (result.comparison) result.comparison->baseline = old;
    if (result.evaluation && result.evaluation->comparison) result.evaluation->comparison->baseline = old;
  }
  for (const Warning& warning : part.warnings) warn_once(whole, warning);
  whole.settings.merge(part.settings);
}

}  // namespace

Document eval_against(const EvalOptions& options, std::vector<ModelPtr> models, Device& device) {
  Document document = begin_document("eval", device, options.device);
  record_options(document, options);
  Gate gate(options.against, limit_flags_of(options), {}, device);
  models = gate.models_to_run(std::move(models), {options.models, options.targets, options.inputs.text.tokenizer});
  std::vector<Job> jobs = plan_jobs(models, options.targets, device);
  if (task_kind(options.task).against_first) jobs = gate.with_each_signature(jobs);
  std::map<std::string, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < jobs.size(); ++i) groups[gate.group_of(jobs[i], "")].push_back(i);
  for (const auto& [name, places] : groups) score_versions(options, jobs, places, device, document);
  gate.add_left_out(jobs);
  finish_document(document, jobs, device);
  gate.judge(document, jobs);
  return document;
}

}  // namespace nndyno
