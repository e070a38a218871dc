// The bounds of coarse_matrix.h.
//
// Let a[k] = t · (p[k] + δ) and b[k] = s · (q[k] + ε), where p and q are whole, |q| <= 127, and δ and ε are at most ½.
// Then a · b is within t · s · ½ · (Σ|p| + 127 · depth) of t · s · Σpq, and Σpq is exact in integers. The rounding of
// the float32 product adds at most depth · 2^-24 · 127 to that ½, which is 0.031 at the greatest depth.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/math/coarse_matrix.h"
#include "base/math/matrix_product.h"
#include "base/platform/simd.h"

#ifndef SPARSEFLOW_COARSE_MATRIX_SHARED
#define SPARSEFLOW_COARSE_MATRIX_SHARED
namespace sparseflow {
namespace {

constexpr float kLargestByte = 127;
constexpr float kSlackPerMultiple = 0.5625F;
// Between these magnitudes nothing overflows, and what underflows is far smaller than the slack.
constexpr float kSmallestMagnitude = 0x1p-40F;
constexpr float kLargestMagnitude = 0x1p40F;

struct PanelBounds {
  float lower;
  float upper;
};

}  // namespace
}  // namespace sparseflow
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/math/coarse_matrix_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "base/math/float_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sparseflow::HWY_NAMESPACE {
namespace {

using WordTag = hn::RebindToSigned<FloatTag>;
using WordVector = hn::Vec<WordTag>;

// The panel's unit, or 0 if its weights are out of range.
HWY_INLINE float unit_of_panel(const float* panel, size_t depth) {
  const FloatTag d;
  const WordTag words;
  // As integers, the bits of magnitudes keep their order, and NaN is the largest.
  WordVector largest = hn::BitCast(words, hn::Set(d, kSmallestMagnitude));
  for (size_t i = 0; i < depth * kPanelColumns; i += kFloatLanes) {
    largest = hn::Max(largest, hn::BitCast(words, hn::Abs(hn::LoadU(d, panel + i))));
  }
  const float magnitude = hn::GetLane(hn::BitCast(d, hn::MaxOfLanes(words, largest)));
  return magnitude <= kLargestMagnitude ? magnitude / kLargestByte : 0;
}

// Returns the unit.
float coarsen_panel(const float* panel, size_t depth, int8_t* out) {
  const FloatTag d;
  const hn::Rebind<int16_t, FloatTag> pairs;
  const float unit = unit_of_panel(panel, depth);
  if (unit == 0) return 0;
  const FloatVector factor = hn::Set(d, 1 / unit);
  for (size_t k = 0; k < depth; k += 2) {
    for (size_t column = 0; column < kPanelColumns; column += kFloatLanes) {
      const size_t at = k * kPanelColumns + column;
      const FloatVector next = k + 1 < depth ? hn::LoadU(d, panel + at + kPanelColumns) : hn::Zero(d);
      const WordVector low =
          hn::And(hn::NearestInt(hn::Mul(hn::LoadU(d, panel + at), factor)), hn::Set(WordTag(), 0xFF));
      const WordVector high = hn::NearestInt(hn::Mul(next, factor));
      int16_t both[kFloatLanes];
      hn::StoreU(hn::DemoteTo(pairs, hn::Or(hn::ShiftLeft<8>(high), low)), pairs, both);
      std::memcpy(out + at + column, both, sizeof(both));
    }
  }
  return unit;
}

// Adds each lane's two bytes times the two multiples.
HWY_INLINE WordVector add_pair_products(WordVector sums, const int8_t* bytes, const int16_t* multiples) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Add(sums, hn::Set(WordTag(), bytes[0] * multiples[0] + bytes[1] * multiples[1]));
#else
  const hn::Repartition<int16_t, WordTag> halves;
  int32_t both;
  std::memcpy(&both, multiples, sizeof(both));
  const auto weights = hn::PromoteTo(halves, hn::LoadU(hn::Rebind<int8_t, decltype(halves)>(), bytes));
  // These two are in an order of the target's own, which on NEON is not that of `sums`.
  WordVector others = hn::Zero(WordTag());
  const WordVector products = hn::ReorderWidenMulAccumulate(
      WordTag(), weights, hn::BitCast(halves, hn::Set(WordTag(), both)), hn::Zero(WordTag()), others);
  return hn::Add(sums, hn::RearrangeToOddPlusEven(products, others));
#endif
}

PanelBounds bound_panel(const CoarseRow& row, const int8_t* bytes, float unit, const float* bias) {
  constexpr size_t kVectors = kPanelColumns / kFloatLanes;
  constexpr size_t kPrefetchedBytes = 2048;
  const FloatTag d;
  WordVector sums[kVectors];
#pragma GCC unroll 16
  for (WordVector& sum : sums) sum = hn::Zero(WordTag());
  const int16_t* const end = row.multiples.data() + row.multiples.size();
#pragma GCC unroll 2
  for (const int16_t* pair = row.multiples.data(); pair != end; pair += 2) {
    __builtin_prefetch(bytes + kPrefetchedBytes);
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectors; ++i) sums[i] = add_pair_products(sums[i], bytes + 2 * i * kFloatLanes, pair);
    bytes += 2 * kPanelColumns;
  }

  // Rounding keeps the order of numbers, so bounds on a sum are still bounds when both have had the bias added.
  const FloatVector scale = hn::Set(d, row.unit * unit);
  const FloatVector slack = hn::Set(d, row.slack);
  FloatVector lower = hn::Set(d, -std::numeric_limits<float>::infinity());
  FloatVector upper = lower;
#pragma GCC unroll 16
  for (size_t i = 0; i < kVectors; ++i) {
    const FloatVector sum = hn::ConvertTo(d, sums[i]);
    const FloatVector added = bias != nullptr ? hn::LoadU(d, bias + i * kFloatLanes) : hn::Zero(d);
    lower = hn::Max(lower, hn::MulAdd(hn::Sub(sum, slack), scale, added));
    upper = hn::Max(upper, hn::MulAdd(hn::Add(sum, slack), scale, added));
  }
  return {.lower = hn::GetLane(hn::MaxOfLanes(d, lower)), .upper = hn::GetLane(hn::MaxOfLanes(d, upper))};
}

}  // namespace
}  // namespace sparseflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparseflow {

std::optional<CoarseRow> CoarseRow::of(const float* row, size_t depth) {
  float largest = 0;
  for (size_t k = 0; k < depth; ++k) {
    if (!std::isfinite(row[k])) return std::nullopt;
    largest = std::max(largest, std::abs(row[k]));
  }
  if (largest < kSmallestMagnitude || largest > kLargestMagnitude) return std::nullopt;
  // As many steps as fit 16 bits, and leave Σpq within 32.
  const size_t steps = std::min<size_t>(INT16_MAX - 1, INT32_MAX / (128 * depth));
  CoarseRow coarse{.multiples = std::vector<int16_t>(depth + depth % 2), .unit = largest / static_cast<float>(steps)};
  int64_t total = 0;
  for (size_t k = 0; k < depth; ++k) {
    coarse.multiples[k] = static_cast<int16_t>(std::lrint(static_cast<double>(row[k]) / coarse.unit));
    total += std::abs(coarse.multiples[k]);
  }
  coarse.slack = kSlackPerMultiple * (static_cast<float>(total) + kLargestByte * static_cast<float>(depth));
  return coarse;
}

CoarseMatrix::CoarseMatrix(const float* panels, size_t depth, size_t columns, const ThreadPool& pool)
    : panel_count_((columns + kPanelColumns - 1) / kPanelColumns),
      panel_bytes_((depth + depth % 2) * kPanelColumns),
      multiples_(Tensor::uninitialized(DataType::Int8, {static_cast<int64_t>(panel_count_ * panel_bytes_)})),
      units_(panel_count_) {
  constexpr size_t kPanelsPerTask = 512;
  int8_t* const out = multiples_.mutable_values<int8_t>().data();
  pool.parallel_blocks(columns / kPanelColumns, kPanelsPerTask, [&](size_t begin, size_t end) {
    for (size_t panel = begin; panel < end; ++panel) {
      units_[panel] =
          SF_DISPATCH(coarsen_panel)(panels + panel * depth * kPanelColumns, depth, out + panel * panel_bytes_);
    }
  });
}

void CoarseMatrix::bound(const CoarseRow& row, const float* bias, size_t begin, size_t end, float* lower,
                         float* upper) const {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto bound_here = SF_DISPATCH(bound_panel);
  const int8_t* const bytes = multiples_.values<int8_t>().data();
  for (size_t panel = begin; panel < end; ++panel) {
    PanelBounds bounds{.lower = -kInfinity, .upper = kInfinity};
    if (units_[panel] != 0) {
      const float* const panel_bias = bias != nullptr ? bias + panel * kPanelColumns : nullptr;
      bounds = bound_here(row, bytes + panel * panel_bytes_, units_[panel], panel_bias);
    }
    lower[panel] = bounds.lower;
    upper[panel] = bounds.upper;
  }
}

}  // namespace sparseflow
#endif
