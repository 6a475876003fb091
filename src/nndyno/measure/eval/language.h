#pragma once

#include "nndyno/measure/eval.h"

namespace nndyno {

// `eval --task lm`
Document eval_language(const EvalOptions& options);

}  // namespace nndyno
