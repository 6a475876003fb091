#include "nndyno/engine/signatures.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/formats/format.h"
#include "nndyno/result/doubts.h"

namespace nndyno {

std::string signature_named_by(const Target& target) {
  for (const Format& format : all_formats()) {
    if (target.options.contains(format.entry_point)) return target.options.at(format.entry_point);
  }
  return "";
}

const Signature* signature_of(const Job& job) {
  const std::vector<Signature>& all = job.model->summary.signatures;
  const std::string& option = format_of(job.model->summary.format).entry_point;
  const auto& in_force = job.result.in_force;
  const std::string named =
      in_force && in_force->settings.contains(option) ? in_force->settings.at(option) : signature_named_by(job.target);
  for (const std::string& name : {named, std::string("serving_default"), std::string("forward")}) {
    if (const auto found = std::ranges::find(all, name, &Signature::name); found != all.end()) return &*found;
  }
  return all.empty() ? nullptr : &all.front();
}

std::vector<TensorInfo> declared_inputs(const Job& job) {
  const Signature* signature = signature_of(job);
  return signature != nullptr ? signature->inputs : std::vector<TensorInfo>();
}

std::vector<std::string> working_signatures(const Model& model) {
  std::vector<std::string> names;
  for (const Signature& signature : model.summary.signatures) {
    if (!signature.name.empty() && !signature.inputs.empty()) names.push_back(signature.name);
  }
  return names;
}

Job with_signature(Job job, const std::string& name) {
  job.target.options[format_of(job.model->summary.format).entry_point] = name;
  job.result.target = target_text(job.target);
  job.each_signature = true;
  return job;
}

void warn_of_other_signatures(Job& job) {
  if (!job.runnable() || !signature_named_by(job.target).empty()) return;
  const std::vector<std::string> names = working_signatures(*job.model);
  if (names.size() < 2) return;
  const std::string& option = format_of(job.model->summary.format).entry_point;
  job.result.warnings.push_back(
      {Doubt::other_signatures, fmt::format("only one {0} ran, of {1}; choose each in turn with --on {2},{0}=NAME",
                                            option, some_of(names), job.target.runtime)});
}

}  // namespace nndyno
