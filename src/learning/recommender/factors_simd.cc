// The loops of factors.h, compiled for each SIMD target.

#include <algorithm>

#include "base/platform/simd.h"
#include "learning/recommender/factors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learning/recommender/factors_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sparseflow::recommender::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kFactorAlignment>;

HWY_INLINE float dot_of(const float* a, const float* b, size_t width) {
  const Floats d;
  auto sum = hn::Zero(d);
  for (size_t i = 0; i < width; i += hn::Lanes(d)) sum = hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, b + i), sum);
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

// out = a + factor · b
HWY_INLINE void combine(const float* a, float factor, const float* b, size_t width, float* out) {
  const Floats d;
  for (size_t i = 0; i < width; i += hn::Lanes(d)) {
    hn::StoreU(hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, b + i), hn::LoadU(d, a + i)), d, out + i);
  }
}

// out += Σ (target_factor · c p - (c - 1) y·x) y. Several terms share each load of x and of out.
template <size_t kTerms>
HWY_INLINE void add_terms(const FactorTerm* terms, float target_factor, const float* HWY_RESTRICT x, size_t width,
                          float* HWY_RESTRICT out) {
  const Floats d;
  const float* ys[kTerms];
  hn::Vec<Floats> sums[kTerms];
#pragma GCC unroll 4
  for (size_t t = 0; t < kTerms; ++t) {
    ys[t] = terms[t].y;
    sums[t] = hn::Zero(d);
  }
  for (size_t i = 0; i < width; i += hn::Lanes(d)) {
    const auto part = hn::LoadU(d, x + i);
#pragma GCC unroll 4
    for (size_t t = 0; t < kTerms; ++t) sums[t] = hn::MulAdd(part, hn::LoadU(d, ys[t] + i), sums[t]);
  }
  hn::Vec<Floats> coefficients[kTerms];
#pragma GCC unroll 4
  for (size_t t = 0; t < kTerms; ++t) {
    coefficients[t] = hn::NegMulAdd(hn::Set(d, terms[t].extra_confidence), hn::SumOfLanes(d, sums[t]),
                                    hn::Set(d, target_factor * terms[t].target));
  }
  for (size_t i = 0; i < width; i += hn::Lanes(d)) {
    auto part = hn::LoadU(d, out + i);
#pragma GCC unroll 4
    for (size_t t = 0; t < kTerms; ++t) part = hn::MulAdd(coefficients[t], hn::LoadU(d, ys[t] + i), part);
    hn::StoreU(part, d, out + i);
  }
}

// out = target_factor · Σ c p y - A x
HWY_INLINE void residual_of(std::span<const FactorTerm> terms, float target_factor, const float* x, size_t width,
                            float* out) {
  constexpr size_t kGroup = 4;
  // A popular item's users do not fit the cache.
  constexpr size_t kMinTermsToPrefetch = 1024;
  constexpr size_t kPrefetchDistance = 12;
  const Floats d;
  for (size_t i = 0; i < width; i += hn::Lanes(d)) hn::StoreU(hn::Neg(hn::LoadU(d, x + i)), d, out + i);
  size_t done = 0;
  for (; done + kGroup <= terms.size(); done += kGroup) {
    if (terms.size() >= kMinTermsToPrefetch && done + kPrefetchDistance + kGroup <= terms.size()) {
      for (const FactorTerm& term : terms.subspan(done + kPrefetchDistance, kGroup)) {
        for (size_t i = 0; i < width; i += kFactorAlignment) __builtin_prefetch(term.y + i);
      }
    }
    add_terms<kGroup>(&terms[done], target_factor, x, width, out);
  }
  for (; done < terms.size(); ++done) add_terms<1>(&terms[done], target_factor, x, width, out);
}

void solve_row_here(const float* right_side, std::span<const FactorTerm> terms, size_t width, int steps, float* x,
                    float* scratch) {
  // Of the squared residual: beside the first one, and at all.
  constexpr float kTolerance = 1e-6F;
  constexpr float kNegligible = 1e-20F;
  float* const residual = scratch;
  float* const direction = scratch + width;
  float* const minus_product = scratch + 2 * width;

  residual_of(terms, right_side == nullptr ? 1 : 0, x, width, residual);
  if (right_side != nullptr) combine(residual, 1, right_side, width, residual);
  float squared_residual = dot_of(residual, residual, width);
  const float enough = std::max(kTolerance * squared_residual, kNegligible);
  std::copy_n(residual, width, direction);
  for (int step = 0; step < steps && squared_residual > enough; ++step) {
    residual_of(terms, 0, direction, width, minus_product);
    const float curvature = -dot_of(direction, minus_product, width);
    if (!(curvature > 0)) return;
    const float length = squared_residual / curvature;
    combine(x, length, direction, width, x);
    combine(residual, length, minus_product, width, residual);
    const float next_squared_residual = dot_of(residual, residual, width);
    combine(residual, next_squared_residual / squared_residual, direction, width, direction);
    squared_residual = next_squared_residual;
  }
}

size_t find_score_here(const float* scores, size_t begin, size_t end, float threshold) {
  const hn::ScalableTag<float> d;
  const size_t lanes = hn::Lanes(d);
  for (; begin + lanes <= end; begin += lanes) {
    const auto reaches = hn::Ge(hn::LoadU(d, scores + begin), hn::Set(d, threshold));
    if (!hn::AllFalse(d, reaches)) return begin + hn::FindFirstTrue(d, reaches);
  }
  while (begin < end && !(scores[begin] >= threshold)) ++begin;
  return begin;
}

}  // namespace sparseflow::recommender::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparseflow::recommender {

void solve_row(std::span<const FactorTerm> terms, size_t width, int steps, float* x, float* scratch) {
  SF_DISPATCH(solve_row_here)(nullptr, terms, width, steps, x, scratch);
}

void solve_row_for(const float* right_side, std::span<const FactorTerm> terms, size_t width, int steps, float* x,
                   float* scratch) {
  SF_DISPATCH(solve_row_here)(right_side, terms, width, steps, x, scratch);
}

size_t find_score_from(const float* scores, size_t begin, size_t end, float threshold) {
  return SF_DISPATCH(find_score_here)(scores, begin, end, threshold);
}

}  // namespace sparseflow::recommender
#endif
