#include "nndyno/agreement/tensor_error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "nndyno/core/blocks.h"
#include "nndyno/core/composite.h"

namespace nndyno {
namespace {

class Tally {
 public:
  explicit Tally(Tolerance tolerance) : tolerance_(tolerance) {}

  void add(double actual, double expected, double distance) {
    const std::int64_t index = error_.elements++;
    if (!std::isfinite(actual) || !std::isfinite(expected)) {
      if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return;
      if (error_.non_finite++ == 0) error_.worst_index = index;
      ++error_.outside;
      return;
    }
    squares_ += distance * distance;
    expected_squares_ += expected * expected;
    if (distance > error_.max_abs && error_.non_finite == 0) error_.worst_index = index;
    error_.max_abs = std::max(error_.max_abs, distance);
    const double needed = distance - tolerance_.rtol * std::fabs(expected);
    error_.passing_atol = std::max(error_.passing_atol, needed);
    if (needed > tolerance_.atol) ++error_.outside;
  }

  TensorError total() {
    constexpr double kLeastMeanSquare = 1e-12;  // rounding noise against all zeros is not an infinite error
    const auto count = static_cast<double>(std::max<std::int64_t>(error_.elements, 1));
    error_.mse = squares_ / count;
    error_.relative = std::sqrt(error_.mse / std::max(expected_squares_ / count, kLeastMeanSquare));
    return error_;
  }

 private:
  Tolerance tolerance_;
  TensorError error_;
  double squares_ = 0;
  double expected_squares_ = 0;
};

// Beyond 2^53 two integers may be the same double, and differ all the same.
bool differ_unseen(const Tensor& a, const Tensor& b, std::size_t index) {
  return std::memcmp(&a.data[index * 8], &b.data[index * 8], 8) != 0;
}

void tally_numbers(Tally& tally, const Tensor& actual, const Tensor& expected) {
  const DType dtype = expected.info.dtype;
  const bool wide_integers = actual.info.dtype == dtype && is_integer(dtype) && element_size(dtype) == 8;
  for_each_pair(expected, actual, [&](std::size_t index, double wanted, double got) {
    const double distance = std::fabs(got - wanted);
    const bool unseen =
        wide_integers && distance == 0 && std::fabs(got) >= 0x1p53 && differ_unseen(actual, expected, index);
    tally.add(got, wanted, unseen ? 1 : distance);
  });
}

bool comparable(DType a, DType b) {
  return a != DType::other && b != DType::other && (a == DType::string) == (b == DType::string) &&
         is_complex(a) == is_complex(b);
}

// How two composites differ in their lengths, keys or shapes.
std::optional<std::string> structure_mismatch(const Tensor& actual, const Tensor& expected) {
  const auto other = [&] { return "is " + value_text(actual) + ", not " + value_text(expected); };
  if (!is_composite(actual) || !is_composite(expected)) {
    const bool alike = actual.info.shape == expected.info.shape && comparable(actual.info.dtype, expected.info.dtype);
    return alike ? std::nullopt : std::optional(other());
  }
  const Composite got = unpacked(actual.data);
  const Composite wanted = unpacked(expected.data);
  if (got.is_map != wanted.is_map || got.parts.size() != wanted.parts.size()) return other();
  if (got.is_map) {
    if (got.parts[0].info.shape != wanted.parts[0].info.shape) return other();
    return got.parts[0].data == wanted.parts[0].data ? std::nullopt : std::optional("is a map with other keys");
  }
  for (std::size_t i = 0; i < got.parts.size(); ++i) {
    if (const auto mismatch = structure_mismatch(got.parts[i], wanted.parts[i])) {
      return "has an element " + std::to_string(i) + " that " + *mismatch;
    }
  }
  return std::nullopt;
}

}  // namespace

TensorError tensor_error(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  // A plain tensor may stand for a composite's values, as predict_proba's array does for a ZipMap.
  if (is_composite(actual) && !is_composite(expected)) return tensor_error(as_plain(actual), expected, tolerance);
  if (auto mismatch = structure_mismatch(actual, expected)) return {.mismatch = std::move(mismatch)};
  if (is_composite(expected)) return tensor_error(as_plain(actual), as_plain(expected), tolerance);
  check_data(actual.info, actual.data);
  check_data(expected.info, expected.data);
  if (expected.info.dtype != DType::string) {
    Tally tally(tolerance);
    tally_numbers(tally, actual, expected);
    return tally.total();
  }
  Tally tally({});
  const auto got = unpack_strings(actual.data);
  const auto wanted = unpack_strings(expected.data);
  for (std::size_t i = 0; i < got.size(); ++i) tally.add(1, 1, got[i] == wanted[i] ? 0 : 1);
  return tally.total();
}

bool has_non_finite(const Tensor& tensor) {
  if (is_composite(tensor)) return has_non_finite(as_plain(tensor));
  if (tensor.info.dtype != DType::float32)
    return is_float(tensor.info.dtype) && any_number(tensor, [](double value) { return !std::isfinite(value); });
  // Wide logits are worth a loop that the compiler vectorises. Only an exponent of all ones carries into the top bit.
  std::uint32_t carried = 0;
  for (std::size_t at = 0; at + sizeof carried <= tensor.data.size(); at += sizeof carried) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &tensor.data[at], sizeof bits);
    carried |= (bits & 0x7f800000) + 0x00800000;
  }
  return carried >> 31 != 0;
}

}  // namespace nndyno
