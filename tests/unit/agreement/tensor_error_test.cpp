#include "nndyno/agreement/tensor_error.h"

#include <gtest/gtest.h>

#include <cmath>

namespace nndyno {
namespace {

Tensor floats(const std::vector<double>& values) {
  return tensor_of_numbers({.dtype = DType::float32, .shape = {std::ssize(values)}}, values);
}

TEST(TensorError, CountsANegativeError) {
  const TensorError error = tensor_error(floats({3, 1, 0.5}), floats({3, 4, 0}), {.atol = 0.5, .rtol = 0.25});
  EXPECT_DOUBLE_EQ(error.max_abs, 3);
  EXPECT_EQ(error.worst_index, 1);
  EXPECT_DOUBLE_EQ(error.mse, 9.25 / 3);
  EXPECT_DOUBLE_EQ(error.relative, std::sqrt(9.25) / 5);
  EXPECT_EQ(error.outside, 1);
  EXPECT_DOUBLE_EQ(error.passing_atol, 2);
}

TEST(TensorError, FailsOnANewNanOrInfinityOnly) {
  const Tolerance any{.atol = 1e30};
  EXPECT_TRUE(tensor_error(floats({NAN, INFINITY}), floats({NAN, INFINITY}), any).passed());
  EXPECT_EQ(tensor_error(floats({NAN, INFINITY, 1}), floats({1, -INFINITY, NAN}), any).non_finite, 3);
}

TEST(TensorError, SeesLargeIntegersAndStringsAndShapes) {
  const auto int64 = [](std::int64_t value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return Tensor{{.dtype = DType::int64}, {bytes.begin(), bytes.end()}};
  };
  EXPECT_FALSE(tensor_error(int64((1LL << 60) + 1), int64(1LL << 60)).passed());
  const TensorInfo strings{.dtype = DType::string, .shape = {2}};
  EXPECT_EQ(tensor_error({strings, pack_strings({"a", "b"})}, {strings, pack_strings({"a", "c"})}, {.atol = 5}).outside,
            1);
  EXPECT_EQ(tensor_error(floats({1}), floats({1, 2})).mismatch, "is float32 1, not float32 2");
}

}  // namespace
}  // namespace nndyno
