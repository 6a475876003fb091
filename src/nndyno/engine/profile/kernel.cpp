#include "nndyno/engine/profile/kernel.h"

#include <algorithm>

#include "nndyno/core/text.h"

namespace nndyno::profiling {
namespace {

using Words = std::initializer_list<std::string_view>;

bool holds_any(std::string_view text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

bool is_any(std::string_view text, Words words) { return std::ranges::count(words, text) > 0; }

std::string stem_of(std::string_view type) {
  if (const std::size_t scope = type.rfind("::"); scope != std::string_view::npos) type.remove_prefix(scope + 2);
  for (const std::string_view prefix : {"_", "qlinear", "nhwc", "static "}) {
    if (type.starts_with(prefix)) type.remove_prefix(prefix.size());
  }
  return std::string(type.substr(0, type.find_first_of(" _.(")));
}

std::optional<Product> product_named(std::string_view type, std::string_view stem) {
  if (holds_any(type, {"conv"}) && !holds_any(type, {"convert"})) return Product::convolution;
  if (holds_any(type, {"matmul", "gemm", "fully", "matrix multiply", "einsum"}) ||
      is_any(stem, {"mm", "bmm", "addmm", "linear", "lstm", "gru", "rnn"}))
    return Product::matrix_product;
  return std::nullopt;
}

}  // namespace

Kernel kernel_of(const std::string& type) {
  const std::string lower = lowercase(type);
  Kernel kernel{.stem = stem_of(lower)};
  kernel.product = product_named(lower, kernel.stem);
  if (kernel.product) {
    kernel.role = Role::product;
  } else if (holds_any(kernel.stem, {"quantize", "convert", "memcpy"}) || is_any(kernel.stem, {"cast", "to"})) {
    kernel.role = Role::type_conversion;
  } else if (holds_any(kernel.stem, {"transpose", "reorder", "permute"})) {
    kernel.role = Role::layout_conversion;
  }
  if (holds_any(lower,
                {"qlinear", "integer", "quantize", "qgemm", "nbits", "bnb4", "qs8", "qu8", "qc8", "qd8", "qp8"})) {
    kernel.arithmetic = Arithmetic::integers;
  } else if (holds_any(lower, {"f32", "f16"}) ||
             is_any(kernel.stem, {"fusedconv", "fusedgemm", "fusedmatmul", "gemm"})) {
    kernel.arithmetic = Arithmetic::floats;
  }
  kernel.fuses = holds_any(lower, {"gelu", "norm", "attention", "fused", "swish", "softmax"});
  return kernel;
}

Arithmetic arithmetic_of(const std::string& type, const CountedLayer* layer) {
  const Arithmetic named = kernel_of(type).arithmetic;
  if (named != Arithmetic::unknown || layer == nullptr) return named;
  if (layer->integer) return Arithmetic::integers;
  // A runtime that joins a product with the conversions around it runs another operator than the file's.
  return layer->dequantized && type != layer->type ? Arithmetic::unknown : Arithmetic::floats;
}

}  // namespace nndyno::profiling
