// Choosing each part of an encoder with its decoder. Their times add up, so the search first changes one part at a
// time, and then puts the best together.
#pragma once

#include "nndyno/measure/tune/candidates.h"

namespace nndyno {

// The reference first. None unless the models are such.
std::vector<ModelPtr> whole_variants(const EvalOptions& options, Device& device);

// Adds the pairs of the quickest encoders and decoders among `usable`, each on the target on which it was so. Where a
// runtime could not run a whole, it adds that whole with its decoder on the reference's.
void mix_parts(Candidates& all, std::size_t reference, const std::vector<std::size_t>& usable);

}  // namespace nndyno
