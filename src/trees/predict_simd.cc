// Rows go through a tree by replaying its splits: each row holds the number of its leaf so far, and a split moves those
// in its leaf that go right. That is every split for every row, but a vector of rows at a time and without a branch
// (after Lucchese et al. 2015).

#include "core/simd.h"
#include "trees/forest.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trees/predict_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sparseflow::trees::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Integers = hn::RebindToSigned<Floats>;

HWY_INLINE hn::Mask<Floats> in_set(const CategorySet& set, hn::Vec<Floats> values) {
  const Integers di;
  const auto codes = hn::ConvertTo(di, values), word_numbers = hn::ShiftRight<5>(codes);
  const auto* const words = reinterpret_cast<const int32_t*>(set.words.data());
#if HWY_TARGET == HWY_AVX2
  const auto word = hn::TableLookupLanes(hn::LoadU(di, words), hn::IndicesFromVec(di, word_numbers));
#else
  const auto word = hn::GatherIndex(di, words, word_numbers);
#endif
  const hn::RebindToUnsigned<Floats> du;
  return hn::RebindMask(
      Floats(), hn::TestBit(hn::BitCast(du, word), hn::Set(du, 1) << hn::BitCast(du, hn::And(codes, hn::Set(di, 31)))));
}

template <size_t kVectors>
HWY_INLINE void add_tree(const Tree& tree, const float* block, double* sums) {
  constexpr Floats d;
  constexpr size_t kWidth = hn::MaxLanes(d);
  hn::Vec<Floats> leaves[kVectors];
#pragma GCC unroll 8
  for (auto& leaf : leaves) leaf = hn::Zero(d);
  float next_leaf = 0;
  for (const Split& split : tree.splits) {
    const float* const values = block + split.input * InputBlock::kRows;
    const auto from = hn::Set(d, static_cast<float>(static_cast<int32_t>(split.leaf))), to = hn::Set(d, ++next_leaf),
               threshold = hn::Set(d, split.threshold);
    if (split.set != Split::kNoSet) {
#pragma GCC unroll 8
      for (size_t v = 0; v < kVectors; ++v)
        leaves[v] = hn::IfThenElse(
            hn::And(hn::Eq(leaves[v], from), in_set(tree.sets[split.set], hn::LoadU(d, values + v * kWidth))), to,
            leaves[v]);
    } else if (split.missing_goes_right != 0) {
#pragma GCC unroll 8
      for (size_t v = 0; v < kVectors; ++v)
        leaves[v] = hn::IfThenElse(
            hn::AndNot(hn::Le(hn::LoadU(d, values + v * kWidth), threshold), hn::Eq(leaves[v], from)), to, leaves[v]);
    } else {
#pragma GCC unroll 8
      for (size_t v = 0; v < kVectors; ++v)
        leaves[v] = hn::IfThenElse(
            hn::And(hn::Gt(hn::LoadU(d, values + v * kWidth), threshold), hn::Eq(leaves[v], from)), to, leaves[v]);
    }
  }
  HWY_ALIGN int32_t numbers[kVectors * kWidth];
#pragma GCC unroll 8
  for (size_t v = 0; v < kVectors; ++v)
    hn::Store(hn::ConvertTo(Integers(), leaves[v]), Integers(), numbers + v * kWidth);
  const float* const leaf_values = tree.values.data();
  for (size_t i = 0; i < kVectors * kWidth; ++i) sums[i] += leaf_values[numbers[i]];
}

void add_trees_here(const Forest& forest, size_t first, size_t stride, const float* block, size_t rows, double* sums) {
  constexpr size_t kWidth = hn::MaxLanes(Floats()), kVectors = std::min<size_t>(8, InputBlock::kRows / kWidth);
  for (size_t number = first; number < forest.trees.size(); number += stride) {
    if (rows <= kWidth) {
      add_tree<1>(forest.trees[number], block, sums);
    } else {
      for (size_t row = 0; row < rows; row += kVectors * kWidth)
        add_tree<kVectors>(forest.trees[number], block + row, sums + row);
    }
  }
}

}  // namespace sparseflow::trees::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparseflow::trees {

HWY_EXPORT(add_trees_here);

void add_trees(const Forest& forest, size_t first, size_t stride, const float* block, size_t rows, double* sums) {
  SF_DISPATCH(add_trees_here)(forest, first, stride, block, rows, sums);
}

}  // namespace sparseflow::trees
#endif
