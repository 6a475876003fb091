// A runtime may lower the activations that it multiplies by integer weights. Only its adapter knows whether it would,
// and only the model's file whether there are such weights, so the adapter says so in a setting for the host.
#pragma once

namespace nndyno {

// The setting's key. Its value is a type, such as int8, or kAsTheFileAsks. It is absent where nothing is lowered.
inline constexpr const char* kQuantizedProducts = "quantized_products";
inline constexpr const char* kAsTheFileAsks = "as_the_file_asks";

}  // namespace nndyno
