// Settings by which an adapter tells the host how an application would find its runtime. docs/adapters.md has them.
#pragma once

namespace nndyno {

// How many threads it uses when it is not told.
inline constexpr const char* kOwnThreads = "own_threads";

// "true" if the accelerator has memory of its own, so that an application must copy its tensors there and back.
inline constexpr const char* kOwnMemory = "own_memory";

// The bits of each value in a language model's cache, where the runtime keeps that and chooses its type.
inline constexpr const char* kCacheValueBits = "cache_value_bits";

// A runtime may lower the activations that it multiplies by integer weights. Only its adapter knows whether it would,
// and only the model's file whether there are such weights. The value is a type, such as int8, or one of the next two.
// It is absent where nothing is lowered.
inline constexpr const char* kQuantizedProducts = "quantized_products";
inline constexpr const char* kAsTheFileAsks = "as_the_file_asks";
// As the file asks, and int8 where it fuses a product with its weights' dequantisation.
inline constexpr const char* kInt8WhereFused = "int8_where_fused";

}  // namespace nndyno
