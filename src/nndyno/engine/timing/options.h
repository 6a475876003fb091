#pragma once

#include "nndyno/engine/options.h"

namespace nndyno {

// Each throws for values that make no sense, alone or together.
void check_timing(const TimingOptions& options);
void check_traffic(const Traffic& traffic, const TimingOptions& options);

// The options as a document's settings.
void record_timing(Settings& settings, const TimingOptions& options);

}  // namespace nndyno
