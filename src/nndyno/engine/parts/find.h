// Finds the encoders and decoders that belong together.
#pragma once

#include "nndyno/engine/parts/parts.h"

namespace nndyno {

// Which of an export's variants are wanted: its encoder_model_quantized beside its encoder_model, say.
enum class Variants {
  alike,     // each encoder with the decoder of the same kind; on the hub, only the plain ones
  one_part,  // the plain ones, and then each variant of one part with the plain other
};

// As find_models, but an encoder with its decoder is one model: in a folder, in a repository, in one file unless a
// target names a method, or named as ENCODER+DECODER.
std::vector<ModelPtr> find_whole_models(const std::vector<std::string>& sources, const std::vector<Target>& targets,
                                        const PartOptions& options, Device& device,
                                        Variants variants = Variants::alike);

// A quick look, which hashes no file.
bool may_hold_whole_models(const std::vector<std::string>& sources, const Device& device);

// The whole of which this file, or this method of it, is a decoder. Absent if it is none, or lies with no encoder.
std::optional<Model> whole_around(const ModelPtr& decoder, const std::string& method, const PartOptions& options,
                                  const Device& device);

}  // namespace nndyno
