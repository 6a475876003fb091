// LiteRT writes outputs into the caller's buffers, and fails when the last operator sizes its result as it runs, as
// WHERE does. An operator that merely follows such a one is sized in time, so each output gets a copy to follow it.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno::runtimes::litert {

// The verified `model`, with a CAST to its own type behind each computed output that holds numbers.
Bytes with_copied_outputs(ByteView model);

}  // namespace nndyno::runtimes::litert
