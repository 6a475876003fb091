#include <algorithm>

#include "nndyno/core/duration.h"
#include "nndyno/core/wording.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"

namespace nndyno {

// The candidates' reasons are details, unless they are why none keeps the limits. How to apply the choice is not.
Outline tune_brief(const Document& document) {
  const Page details = tune_details(document);
  Outline brief{tune_answer(document), tune_short_summary(document)};
  if (!document.choice && !document.search->cannot_tell) return {brief.answer, brief.summary, details};
  for (auto block = details.begin(); block != details.end(); ++block) {
    const auto* line = std::get_if<Line>(&*block);
    if (line != nullptr && line->tone >= Tone::warning) brief.details.push_back(*block);
    if (std::holds_alternative<Verbatim>(*block) && block != details.begin())
      brief.summary.insert(brief.summary.end(), block - 1, block + 1);
  }
  if (document.stop) {
    const auto tried =
        std::ranges::count_if(document.results, [](const Result& any) { return any.status != Status::skipped; });
    const Result& reference = document.results[document.search->reference];
    std::string text = "Tried " + count_text(tried, "candidate") + " in " + duration_text(document.stop->elapsed_ns);
    if (document.search->calibration_samples) text += " besides quantising";
    if (reference.evaluation) {
      text += ", with quality against " + subject_of(reference) + " on " +
              count_text(reference.evaluation->images, reference.generation ? "window" : "sample");
    }
    if (reference.samples && reference.samples->preprocess)
      text += ", with the preprocessing of " + reference.samples->preprocess->preset;
    brief.summary.emplace_back(Line{text + ". --details shows more."});
  }
  for (const auto& [standing, what] :
       {std::pair(Standing::tied, "Cannot be told from the choice: "), std::pair(Standing::failed, "Did not run: ")}) {
    std::vector<std::string> names;
    for (const Result& result : document.results) {
      if (result.candidate->standing == standing) names.push_back(subject_of(result));
    }
    if (!names.empty()) brief.answer.emplace_back(Line{what + some_of(names, 3)});
  }
  return brief;
}

}  // namespace nndyno
