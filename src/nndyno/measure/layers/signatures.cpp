#include "nndyno/measure/layers/signatures.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/measure/layers/comparer.h"

namespace nndyno::layers {
namespace {

// The target's option that chooses one.
const std::string& option_of(const Job& job) { return format_of(job.model->summary.format).entry_point; }

const std::vector<Signature>& signatures_of(const Job& job) { return job.model->summary.signatures; }
bool has_several(const Job& job) { return signatures_of(job).size() > 1; }
bool names_one(const Job& job) { return !signature_named_by(job.target).empty(); }

bool can_run(const Job& job, const std::string& name, Device& device) {
  if (std::ranges::count(signatures_of(job), name, &Signature::name) == 0) return false;
  return !has_several(job) ||
         std::ranges::count(device.describe(job.target).options, option_of(job), &Choice::name) > 0;
}

Job running(const Job& job, const std::string& name) { return has_several(job) ? with_signature(job, name) : job; }

// A crash is worse than a wrong answer, and that than a refusal.
auto harm_of(const Job& reference, const Job& candidate) {
  const auto broke = [](const Result& result) { return result.fault && result.fault->kind != ErrorKind::bad_input; };
  const Result& result = candidate.result;
  return std::tuple(broke(reference.result) || broke(result), result.diff.has_value(), result.status != Status::ok,
                    result.diff && result.diff->extract, badness(result.diff.value_or(LayerDiff())));
}

void name_left_out(const Job& job, const char* side, const std::vector<std::string>& tried,
                   std::vector<std::string>& gaps) {
  std::vector<std::string> names;
  for (const Signature& signature : signatures_of(job)) {
    if (std::ranges::count(tried, signature.name) == 0) names.push_back(signature.name);
  }
  if (names.empty()) return;
  gaps.push_back(
      fmt::format("the {0}'s {1} {2} could not be run on both sides; to compare one alone, add {1}=NAME to --on", side,
                  option_of(job), some_of(names)));
}

}  // namespace

std::vector<std::string> compare_each_signature(Job& reference, Job& candidate, Device& device,
                                                const std::function<void(Job&, Job&)>& compare) {
  if (names_one(reference) || names_one(candidate) || (!has_several(reference) && !has_several(candidate))) {
    compare(reference, candidate);
    return {};
  }
  std::vector<std::string> shared;
  for (const Signature& signature : signatures_of(reference)) {
    if (can_run(reference, signature.name, device) && can_run(candidate, signature.name, device))
      shared.push_back(signature.name);
  }
  std::vector<std::pair<Job, Job>> runs;
  for (const std::string& name : shared) {
    auto& [theirs, ours] = runs.emplace_back(running(reference, name), running(candidate, name));
    compare(theirs, ours);
    if (std::get<0>(harm_of(theirs, ours))) break;
  }
  std::vector<std::string> compared;
  std::vector<std::string> gaps;
  if (shared.empty()) {
    compare(reference, candidate);
  } else {
    const auto worst =
        std::ranges::max_element(runs, {}, [](const auto& run) { return harm_of(run.first, run.second); });
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const auto& [theirs, ours] = runs[i];
      if (ours.result.diff) compared.push_back(shared[i]);
      const auto& reason = theirs.result.reason ? theirs.result.reason : ours.result.reason;
      if (reason && &runs[i] != &*worst)
        gaps.push_back(fmt::format("{} {}: {}", option_of(theirs), shared[i], *reason));
    }
    std::tie(reference, candidate) = std::move(*worst);
  }
  if (!candidate.result.diff) return compared;
  for (const auto& [job, side] : {std::pair(&reference, "reference"), std::pair(&candidate, "candidate")}) {
    if (signatures_of(*job).empty() || (job == &candidate && candidate.model == reference.model)) continue;
    name_left_out(*job, side, shared.empty() ? std::vector{signature_of(*job)->name} : shared, gaps);
  }
  std::ranges::move(gaps, std::back_inserter(candidate.result.diff->not_compared));
  fail_if_incomplete(candidate.result);
  return compared;
}

}  // namespace nndyno::layers
