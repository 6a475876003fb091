// Highway compiles this file once for each instruction set. These would add build time and no speed.
#define HWY_DISABLED_TARGETS (((HWY_AVX2 - 1) & ~HWY_AVX3) | HWY_SSE4 | HWY_SSSE3 | HWY_ALL_SVE)
#define HWY_TARGET_INCLUDE "nndyno/metrics/divergence.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After the two above.
#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <cmath>

#include "nndyno/metrics/similarity.h"

HWY_BEFORE_NAMESPACE();
namespace nndyno::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> kDoubles;

// Past the end lie scores that have no chance.
HWY_INLINE auto scores_at(std::span<const double> scores, std::size_t at) {
  if (at + hn::Lanes(kDoubles) <= scores.size()) return hn::LoadU(kDoubles, &scores[at]);
  return hn::LoadNOr(hn::Set(kDoubles, -HUGE_VAL), kDoubles, &scores[at], scores.size() - at);
}

std::size_t first_largest(std::span<const double> scores) {
  auto most = hn::Set(kDoubles, -HUGE_VAL);
  for (std::size_t i = 0; i < scores.size(); i += hn::Lanes(kDoubles)) most = hn::Max(most, scores_at(scores, i));
  most = hn::MaxOfLanes(kDoubles, most);
  for (std::size_t i = 0; i < scores.size(); i += hn::Lanes(kDoubles)) {
    if (const auto lane = hn::FindFirstTrue(kDoubles, hn::Eq(scores_at(scores, i), most)); lane >= 0) return i + lane;
  }
  return 0;
}

Divergence divergence(std::span<const double> reference, std::span<const double> other) {
  Divergence found{first_largest(reference), first_largest(other)};
  const auto their_most = hn::Set(kDoubles, reference[found.their_class]);
  const auto our_most = hn::Set(kDoubles, other[found.our_class]);
  const auto zero = hn::Zero(kDoubles);
  auto theirs = zero;
  auto ours = zero;
  auto gaps = zero;
  for (std::size_t i = 0; i < reference.size(); i += hn::Lanes(kDoubles)) {
    const auto a = hn::Sub(scores_at(reference, i), their_most);
    const auto b = hn::Sub(scores_at(other, i), our_most);
    const auto weight = hn::Exp(kDoubles, a);
    theirs = hn::Add(theirs, weight);
    ours = hn::Add(ours, hn::Exp(kDoubles, b));
    gaps = hn::MulAdd(weight, hn::IfThenElseZero(hn::Gt(weight, zero), hn::Sub(a, b)), gaps);
  }
  const double total = hn::ReduceSum(kDoubles, theirs);
  found.kl = std::max(hn::ReduceSum(kDoubles, gaps) / total + std::log(hn::ReduceSum(kDoubles, ours) / total), 0.0);
  return found;
}

}  // namespace nndyno::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nndyno {

HWY_EXPORT(divergence);

Divergence divergence_of_logits(std::span<const double> reference, std::span<const double> other) {
  return HWY_DYNAMIC_DISPATCH(divergence)(reference, other);
}

}  // namespace nndyno
#endif
