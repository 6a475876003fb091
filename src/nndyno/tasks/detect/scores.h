#pragma once

#include "nndyno/metrics/box_ap.h"
#include "nndyno/result/document.h"

namespace nndyno {

// Fills in the metrics, the curves and the classes.
void record_box_scores(const BoxEvaluation& scores, const BoxTruth& truth, Result& result);

}  // namespace nndyno
