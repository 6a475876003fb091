#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// A bench result as the benchmark_results.json of ExecuTorch's minibench.
std::string to_minibench_json(const Document& document);

}  // namespace nndyno
