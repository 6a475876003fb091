#pragma once

#include <span>

#include "nndyno/result/document.h"

namespace nndyno {

// The latencies as the JSON of Google Benchmark. Each process is a repetition.
std::string to_google_benchmark(std::span<const Document> documents);

}  // namespace nndyno
