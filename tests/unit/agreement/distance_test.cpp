#include "nndyno/agreement/distance.h"

#include <gtest/gtest.h>

#include <cmath>

namespace nndyno::agreement {
namespace {

constexpr std::int64_t kRows = 9;

Tensor rows_of(const std::vector<double>& values) {
  return tensor_of_numbers({.dtype = DType::float32, .shape = {kRows, std::ssize(values) / kRows}}, values);
}

// Narrow rows share a block of numbers, and wide ones span several.
TEST(Distance, FindsOneWrongColumnOrRowOfAnyWidth) {
  for (const std::int64_t width : {7, 300, 1024, 2500}) {
    std::vector<double> ones(kRows * width, 1);
    ones.front() = -HUGE_VAL;  // a masked score, which both sides have
    std::vector<double> column = ones;
    for (std::int64_t row = 0; row < kRows; ++row) column[row * width + width - 2] = -1;
    std::vector<double> last_row = ones;
    std::fill(last_row.end() - width, last_row.end(), -1);

    for (const auto& [values, part, differing] :
         {std::tuple(column, "index " + std::to_string(width - 2) + " of axis 1", kRows),
          std::tuple(last_row, std::string("index 8 of axis 0"), width)}) {
      const Distance distance = distance_between(rows_of(values), rows_of(ones));
      EXPECT_EQ(distance.part, part);
      EXPECT_DOUBLE_EQ(distance.relative, 2);
      EXPECT_DOUBLE_EQ(distance.cosine, -1);
      EXPECT_EQ(distance.differing, differing);
    }
    column.back() = NAN;
    EXPECT_TRUE(std::isnan(distance_between(rows_of(column), rows_of(ones)).relative));
  }
}

}  // namespace
}  // namespace nndyno::agreement
