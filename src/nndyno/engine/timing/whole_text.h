// A language model's memory on the longest text that the application allows.
#pragma once

#include "nndyno/engine/timing/generating_job.h"

namespace nndyno {

// Raises the job's figures on memory from the length that was timed to the script's capacity. Arithmetic gives a lower
// bound. Unless `too_large` is empty or holds for that, the memory is then measured, or else is put in doubt.
void count_whole_text(Job& job, const Script& script, const std::function<bool(const Result&)>& too_large,
                      Device& device);

}  // namespace nndyno
