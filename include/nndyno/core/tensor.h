#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nndyno/core/fields.h"

namespace nndyno {

// Numbered as NndynoDType in adapter/adapter.h. `other` stands for what we can name but not hold, such as a sequence.
NNDYNO_ENUM(DType, other, float32, float16, bfloat16, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
            bool_, string, complex64, complex128)

// Bytes per element; 0 for `string` and `other`.
std::size_t element_size(DType dtype);
bool is_float(DType dtype);
bool is_integer(DType dtype);
bool is_complex(DType dtype);

struct Range {
  double low = 0;
  double high = 0;
};

// The values that an integer or bool type holds, as far as a double can state them.
Range integer_range(DType dtype);

using Shape = std::vector<std::int64_t>;  // empty for a scalar

inline constexpr std::int64_t kDynamic = -1;

bool is_static(const Shape& shape);

// Throws for a dynamic dimension, and beyond 2^40 elements.
std::size_t element_count(const Shape& shape);

// "1x3x?x?", with a dynamic dimension's name where it has one, or "scalar".
std::string shape_text(const Shape& shape, const std::vector<std::string>& dim_names = {});

// Reads "1x128", "1,128", "[1, 128]" or "scalar".
Shape parse_shape(std::string_view text);

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

// real = scale * (stored - zero_point). With several scales, one for each index along `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<std::int64_t> zero_points;
  std::int32_t axis = 0;
  NNDYNO_FIELDS(scales, zero_points, axis)
};

struct TensorInfo {
  std::string name;
  std::string alias;  // the graph's own name, where a signature gives the tensor another
  DType dtype = DType::other;
  Shape shape;
  std::vector<std::string> dim_names;  // none, or one for each dimension, empty where it has no name
  bool unknown_rank = false;
  bool bounded = false;  // `shape` holds upper bounds, and smaller sizes are allowed
  std::optional<Quantization> quantization;
  NNDYNO_FIELDS(name, alias, dtype, shape, dim_names, unknown_rank, bounded, quantization)
};

// Dense, row-major and little-endian. A string element is a uint32 length and then its bytes.
struct Tensor {
  TensorInfo info;
  Bytes data;
  NNDYNO_FIELDS(info, data)
};

// "float32 1x3x224x224"
std::string type_text(const TensorInfo& info);

// The size of the data of a tensor that holds no strings.
std::size_t byte_size(const TensorInfo& info);

// Throws unless `data` is the whole of a tensor of this type and shape.
void check_data(const TensorInfo& info, ByteView data);

// How many numbers a tensor holds: a complex element counts as two.
std::size_t number_count(const TensorInfo& info);

// Fills `out` with the stored numbers from `first` on. Lets a large tensor be read a block at a time.
void read_numbers(DType dtype, ByteView data, std::size_t first, std::span<double> out);

// The same, with the quantisation undone.
void read_real_values(const TensorInfo& info, ByteView data, std::size_t first, std::span<double> out);
std::vector<double> real_values(const Tensor& tensor);

// Stores numbers as they are. An integer type rounds and clamps them.
Tensor tensor_of_numbers(TensorInfo info, std::span<const double> numbers);

Bytes pack_strings(const std::vector<std::string>& strings);
std::vector<std::string> unpack_strings(ByteView data);

// Where a tensor with either of the names of `wanted` is.
std::optional<std::size_t> find_by_name(const TensorInfo& wanted, const std::vector<TensorInfo>& others);

// Where `wanted`, the `position`-th of `count` tensors on one runtime, is among another runtime's `others`:
// by either of its names, or else by position.
std::optional<std::size_t> counterpart(const TensorInfo& wanted, std::size_t position, std::size_t count,
                                       const std::vector<TensorInfo>& others);

std::vector<TensorInfo> infos_of(const std::vector<Tensor>& tensors);

}  // namespace nndyno
