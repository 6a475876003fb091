// Readings of what was in force, which the engine, the comparisons and the views share.
#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// The setting that holds the adapter's own precision, where integers have taken its place.
inline constexpr const char* kFloatPrecision = "float_precision";

// The type of the float operators, of which a quantised model may have some too. Empty if unknown.
std::string_view float_precision(const std::optional<InForce>& in_force);

// Whether the runtime chose less than float32, for floats or beside integer weights. The file's own integers are not
// its choice.
bool is_lowered(const std::optional<InForce>& in_force);

// The type of a language model's cache, where the runtime tells it.
std::optional<std::string> cache_precision(const std::optional<InForce>& in_force);

// Whether an application must copy the tensors to an accelerator and back.
bool moves_tensors(const std::optional<InForce>& in_force);

// Those that the affinity and a container's quota leave.
int usable_cores(const Machine& machine);

}  // namespace nndyno
