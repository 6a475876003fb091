#include "nndyno/core/rows.h"

namespace nndyno {

ArrayRows rows_of(Tensor array) {
  ArrayRows rows{array.info};
  if (array.info.shape.empty()) return rows;
  TensorInfo info = array.info;
  info.shape.erase(info.shape.begin());
  const auto size =
      static_cast<std::ptrdiff_t>(info.dtype == DType::string ? element_count(info.shape) : byte_size(info));
  if (info.dtype == DType::string) {
    rows.row = [info, size, all = unpack_strings(array.data)](std::ptrdiff_t i) {
      return Tensor{info, pack_strings({all.begin() + i * size, all.begin() + (i + 1) * size})};
    };
  } else {
    rows.row = [info, size, all = std::move(array.data)](std::ptrdiff_t i) {
      return Tensor{info, {all.begin() + i * size, all.begin() + (i + 1) * size}};
    };
  }
  return rows;
}

std::vector<Tensor> unstacked(Tensor array) {
  const ArrayRows rows = rows_of(std::move(array));
  std::vector<Tensor> slices(rows.info.shape.front());
  for (std::size_t i = 0; i < slices.size(); ++i) slices[i] = rows.row(i);
  return slices;
}

}  // namespace nndyno
