// What each layer of a model computes and moves, by its file alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nndyno/core/tensor.h"

namespace nndyno {

NNDYNO_ENUM(Product, convolution, matrix_product)

// A count that cannot be known is absent.
struct CountedLayer {
  std::string node;  // "TYPE#POSITION" where the file gives none
  std::string type;
  std::string tensor;                // its first output
  std::string source;                // its first input
  std::optional<std::int64_t> macs;  // of its products, without biases
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> elements;  // of its first output
  std::vector<std::size_t> reads;        // the earlier layers whose outputs it takes
  std::optional<Product> product;
  bool constant = false;     // it reads only weights
  bool has_weights = false;  // this and the next two are of a product
  bool integer = false;
  bool dequantized = false;  // the file has it in float, on integers that it dequantises
};

}  // namespace nndyno
