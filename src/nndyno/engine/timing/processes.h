// What a job's processes show between them.
#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// That of the last, since the first was also asked to explain itself, but with the highest peak of any.
std::optional<MemoryUse> memory_over(const std::vector<ProcessRecord>& processes);

// For a result whose warm-up reached its cap. Noise alone can cause that, so it warns only if the timed rounds fell too.
void warn_if_unsettled(Result& result);

}  // namespace nndyno
