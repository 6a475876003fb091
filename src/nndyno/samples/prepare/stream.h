// Whether a model takes a clip in chunks, and which of its outputs it takes back with the next one.
#pragma once

#include "nndyno/protocol/carry.h"
#include "nndyno/samples/prepare/prepare.h"

namespace nndyno {

struct Stream {
  std::size_t wave = 0;     // the input's place
  std::int64_t window = 0;  // in samples
  std::int64_t hop = 0;
  std::vector<protocol::Carry> carry;

  std::string description() const;
};

// For samples that hold audio. Absent for a model that takes a clip whole. Throws, with the flag that settles it, where
// a guess would decide the answer.
std::optional<Stream> stream_of(const std::vector<TensorInfo>& inputs, const InputOptions& options,
                                const ModelFacts& model, const AudioPreparer& audio);

// Has the state begin at zero, and gives it its shape, where the options do not.
void add_first_state(InputOptions& options, const Stream& stream, const std::vector<TensorInfo>& inputs);

}  // namespace nndyno
