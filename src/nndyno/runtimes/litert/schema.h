// The numbers of the few fields and values of TFLite's schema that the adapter touches.
#pragma once

namespace nndyno::runtimes::litert::schema {

namespace model {
enum { version, operator_codes, subgraphs, description, buffers, metadata_buffer, metadata, signatures };
}
namespace subgraph {
enum { tensors, inputs, outputs, operators, name };
}
namespace tensor {
enum { type = 1, buffer = 2, is_variable = 5 };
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

}  // namespace nndyno::runtimes::litert::schema
