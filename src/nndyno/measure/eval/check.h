#pragma once

#include "nndyno/measure/eval/scored_job.h"

namespace nndyno {

// Tries the usual normalisations, channel orders and label offsets on a sample of the images, and notes in the
// job's result how they did.
void check_preprocess(ScoredJob& scored, const Task& task, const Observer& observer);

}  // namespace nndyno
