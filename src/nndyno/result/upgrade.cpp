#include "nndyno/result/upgrade.h"

#include <algorithm>

#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

// The first release quoted the text whose outputs it could not score, and its `compare` repeated that reason.
bool may_quote_text(const Result& result) {
  if (result.fault)
    return result.fault->kind == ErrorKind::failed && !result.fault->phase &&
           (!result.samples || result.samples->kind == SampleKind::text);
  const auto may_be_text = [](const TensorInfo& input) { return !is_float(input.dtype) && !input.quantization; };
  return result.change && result.change->fate == Presence::broke &&
         (!result.inputs || std::ranges::any_of(*result.inputs, may_be_text));
}

}  // namespace

void upgrade(Document& document) {
  const auto is_scored = [](const Result& result) { return result.evaluation.has_value(); };
  const std::int64_t first_scored = std::ranges::find_if(document.results, is_scored) - document.results.begin();
  for (Result& result : document.results) {
    if (auto& evaluation = result.evaluation) {
      if (!evaluation->ranked_by) evaluation->ranked_by = evaluation->task == "classify" ? "top_1" : "AP";
      if (evaluation->comparison && !evaluation->comparison->baseline && !document.search)
        evaluation->comparison->baseline = first_scored;
    }
    if (!result.runtime || result.runtime->fp32) continue;
    result.runtime->fp32 = true;  // every target had it, unasked
    if (may_quote_text(result))
      result.warnings.push_back({Doubt::quoted_text, "an earlier nndyno wrote its reason, which may quote a text"});
  }
}

}  // namespace nndyno
