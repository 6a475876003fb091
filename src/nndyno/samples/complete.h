#pragma once

#include "nndyno/samples/preparer.h"
#include "nndyno/samples/slots.h"

namespace nndyno {

struct InputHints {
  std::uint64_t seed = 0;
  const std::set<std::string>& positives;
  const std::map<std::string, OpenSizes>& open_sizes;
  std::optional<std::int64_t> sample_rate;  // of the audio that was given
};

// Makes up the inputs that have no sample, so that they suit each other and those that have one.
Inputs complete_inputs(Slots slots, const InputHints& hints);

}  // namespace nndyno
