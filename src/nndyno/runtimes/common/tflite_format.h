// What LiteRT's two interfaces have in common: element types, strings and the file.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno::runtimes {

inline constexpr std::pair<int, DType> kTfliteTypes[] = {
    {1, DType::float32}, {2, DType::int32},    {3, DType::uint8},     {4, DType::int64},
    {5, DType::string},  {6, DType::bool_},    {7, DType::int16},     {8, DType::complex64},
    {9, DType::int8},    {10, DType::float16}, {11, DType::float64},  {13, DType::uint64},
    {16, DType::uint32}, {17, DType::uint16},  {19, DType::bfloat16}, {12, DType::complex128}};

// TFLite lays strings out as their count, their offsets and then their bytes.
Bytes to_tflite_strings(ByteView packed);
Bytes from_tflite_strings(ByteView stored);

// The numbers of the few fields and values of the file that the adapters touch.
namespace schema {

namespace model {
enum { version, operator_codes, subgraphs, description, buffers, metadata_buffer, metadata, signatures };
}
namespace subgraph {
enum { tensors, inputs, outputs, operators, name };
}
namespace tensor {
enum { shape, type, buffer, name, is_variable = 5, shape_signature = 7 };
}
namespace buffer {
enum { data, offset };
}
namespace op {
enum { code, inputs, outputs, mutating_inputs = 7, intermediates = 8 };
}
namespace operator_code {
enum { short_builtin = 0, builtin = 3 };
}
namespace signature {
enum { inputs, outputs, key, subgraph = 4 };
}
namespace tensor_map {
enum { name, tensor };
}

inline constexpr int kString = 5;
inline constexpr int kCast = 53;
inline constexpr int kVarHandle = 142;  // names a resource variable

}  // namespace schema
}  // namespace nndyno::runtimes
