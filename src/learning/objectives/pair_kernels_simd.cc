// The loops of pair_kernels.h, compiled once for each instruction set. Each takes one row at a time, and a vector of
// the rows that it pairs with.

#include <algorithm>
#include <cmath>

#include "base/platform/simd.h"
#include "learning/objectives/gradient_block.h"
#include "learning/objectives/pair_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learning/objectives/pair_kernels_simd.cc"
#include <hwy/foreach_target.h>
// It must come after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sparseflow::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kRowPadding>;
using Vector = hn::Vec<Floats>;

HWY_INLINE float sum_of(Vector values) { return hn::GetLane(hn::SumOfLanes(Floats(), values)); }

HWY_INLINE void add_at(float* sums, Vector terms) {
  const Floats d;
  hn::StoreU(hn::Add(hn::LoadU(d, sums), terms), d, sums);
}

// Of a number that is not above 0. The bound keeps products of the result clear of the slow denormal floats.
HWY_INLINE Vector small_exp(Vector exponent) {
  constexpr float kMinExponent = -40;
  const Floats d;
  return hn::Exp(d, hn::Max(exponent, hn::Set(d, kMinExponent)));
}

// A stable sort of the first `count` best scores and rows, descending. Each one's place is the number of those that
// beat it, which takes no branch. At these sizes that is several times as fast as a sort by swapping.
void sort_best(PairScratch& list, size_t count) {
  const Floats d;
  const hn::RebindToSigned<Floats> di;
  const float* const scores = list.best_scores.data();
  for (size_t first = 0; first < count; first += hn::Lanes(d)) {
    const size_t end = std::min(count, first + hn::Lanes(d));
    const Vector own = hn::LoadU(d, scores + first);
    auto places = hn::Zero(di);
    const auto count_where = [&](auto is_beaten) HWY_ATTR {
      places = hn::Sub(places, hn::VecFromMask(di, hn::RebindMask(di, is_beaten)));  // a true lane is -1
    };
    for (size_t other = 0; other < first; ++other) count_where(hn::Ge(hn::Set(d, scores[other]), own));
    for (size_t other = first; other < end; ++other) {
      const Vector score = hn::Set(d, scores[other]);
      count_where(hn::Or(hn::Gt(score, own), hn::AndNot(hn::FirstN(d, other - first + 1), hn::Eq(score, own))));
    }
    for (size_t other = end; other < count; ++other) count_where(hn::Gt(hn::Set(d, scores[other]), own));

    HWY_ALIGN int32_t place_of[kRowPadding];
    hn::Store(places, di, place_of);
    for (size_t i = first; i < end; ++i) {
      list.sorted_scores[place_of[i - first]] = scores[i];
      list.sorted_rows[place_of[i - first]] = list.best_rows[i];
    }
  }
  list.best_scores.swap(list.sorted_scores);
  list.best_rows.swap(list.sorted_rows);
}

// Puts the `wanted` best rows in order, and returns their number. Rows that beat the last of them so far are gathered,
// and sorted in whenever there are as many again, which in a list of n rows happens about log(n) times.
size_t find_best(PairScratch& list, size_t wanted, size_t first_row) {
  const size_t capacity = 2 * wanted;
  for (auto* scores : {&list.best_scores, &list.sorted_scores}) scores->resize(capacity + kRowPadding);
  for (auto* rows : {&list.best_rows, &list.sorted_rows}) rows->resize(capacity);
  size_t count = 0;
  float threshold = -INFINITY;
  const auto gather = [&](size_t begin, size_t end) HWY_ATTR {
    for (size_t row = begin; row < end; ++row) {
      // The row is written in any case, which saves a branch.
      list.best_scores[count] = list.scores[row];
      list.best_rows[count] = static_cast<uint32_t>(row);
      count += list.scores[row] > threshold ? 1 : 0;
      if (count < capacity) continue;
      sort_best(list, count);
      count = wanted;
      threshold = list.best_scores[wanted - 1];
    }
  };
  gather(first_row, list.size);
  gather(0, first_row);
  sort_best(list, count);
  return std::min(count, wanted);
}

// exp(score - reference), for the rows that are not above the reference. With these, a pair needs only a division.
void write_exponentials_below(PairScratch& list, float reference) {
  const Floats d;
  for (size_t j = 0; j < list.size; j += hn::Lanes(d)) {
    const Vector exponent = hn::Sub(hn::LoadU(d, &list.scores[j]), hn::Set(d, reference));
    hn::StoreU(small_exp(hn::Min(exponent, hn::Zero(d))), d, &list.exponentials[j]);
  }
}

// Adds the pairs of one row with those at later places, and returns the sum of their absolute gradients.
float add_lambdas_of_row(PairScratch& list, size_t row, bool favours_close_scores) {
  constexpr float kMinScoreDistance = 0.01F;
  const Floats d;
  const size_t size = list.size;
  const float* const scores = list.scores.data();
  const float* const gains = list.gains.data();
  const float* const discounts = list.discounts.data();
  const float* const exponentials = list.exponentials.data();
  float* const gradients = list.gradients.data();
  float* const hessians = list.hessians.data();
  const Vector own_score = hn::Set(d, scores[row]);
  const Vector own_gain = hn::Set(d, gains[row]);
  const Vector own_discount = hn::Set(d, discounts[row]);
  const Vector own_exponential = hn::Set(d, exponentials[row]);
  Vector gradient_sums = hn::Zero(d);
  Vector hessian_sums = hn::Zero(d);
  Vector absolute_sums = hn::Zero(d);
  for (size_t j = 0; j < size; j += hn::Lanes(d)) {
    const Vector discount_gap = hn::Max(hn::Sub(own_discount, hn::LoadU(d, discounts + j)), hn::Zero(d));
    // What the NDCG would lose if the two changed places. It is negative if the other row is the better one.
    Vector change = hn::Mul(hn::Sub(own_gain, hn::LoadU(d, gains + j)), discount_gap);
    if (favours_close_scores) {
      const Vector distance = hn::Abs(hn::Sub(own_score, hn::LoadU(d, scores + j)));
      change = hn::Div(change, hn::Add(distance, hn::Set(d, kMinScoreDistance)));
    }
    const Vector exponential = hn::LoadU(d, exponentials + j);
    // By the scores, the chance that the other row is the better one. It is at most a half.
    const Vector upset = hn::Div(exponential, hn::Add(own_exponential, exponential));
    const Vector expected = hn::Sub(hn::Set(d, 1), upset);
    const Vector gradient = hn::Mul(change, hn::IfThenElse(hn::Gt(change, hn::Zero(d)), upset, expected));
    const Vector hessian = hn::Mul(hn::Abs(change), hn::Mul(upset, expected));
    add_at(gradients + j, gradient);
    add_at(hessians + j, hessian);
    gradient_sums = hn::Add(gradient_sums, gradient);
    hessian_sums = hn::Add(hessian_sums, hessian);
    absolute_sums = hn::Add(absolute_sums, hn::Abs(gradient));
  }
  gradients[row] -= sum_of(gradient_sums);
  hessians[row] += sum_of(hessian_sums);
  return sum_of(absolute_sums);
}

void lambdas_kernel(PairScratch& list, const Places& places, float* absolute_sum) {
  // Further below the reference, a row's exponential would be too near the bound of small_exp().
  constexpr float kMaxDistance = 20;
  const size_t sorted = find_best(list, std::min(places.discounts.size(), list.size), places.first_of_ties);
  list.discounts.assign(list.scores.size(), 1);  // no row is above one with this, so the padding is in no pair
  std::fill_n(list.discounts.begin(), list.size, places.tail_discount);
  for (size_t place = 0; place < sorted; ++place) list.discounts[list.best_rows[place]] = places.discounts[place];
  list.exponentials.resize(list.scores.size());

  float reference = 0;
  for (size_t place = 0; place < std::min(sorted, list.size - 1); ++place) {
    if (place == 0 || list.best_scores[place] < reference - kMaxDistance) {
      reference = list.best_scores[place];
      write_exponentials_below(list, reference);
    }
    *absolute_sum += add_lambdas_of_row(list, list.best_rows[place], places.favours_close_scores);
  }
}

// For each row: visit(j, weights, margins) for each vector from j on that has rows of a lower gain, then end_row(row).
template <class Visit, class EndRow>
HWY_INLINE void for_each_pair(const PairScratch& list, Visit visit, EndRow end_row) {
  const Floats d;
  size_t first_lower = 0;
  for (size_t row = 0; list.gains[row] > list.gains[list.size - 1]; ++row) {
    while (list.gains[first_lower] >= list.gains[row]) ++first_lower;
    const Vector own_gain = hn::Set(d, list.gains[row]);
    const Vector own_score = hn::Set(d, list.scores[row]);
    for (size_t j = first_lower - first_lower % hn::Lanes(d); j < list.size; j += hn::Lanes(d)) {
      const Vector weights = hn::Max(hn::Sub(own_gain, hn::LoadU(d, &list.gains[j])), hn::Zero(d));
      visit(j, hn::IfThenElseZero(hn::FirstN(d, list.size - j), weights),
            hn::Sub(own_score, hn::LoadU(d, &list.scores[j])));
    }
    end_row(row);
  }
}

void pair_losses_kernel(PairScratch& list, double* total) {
  const Floats d;
  Vector sums = hn::Zero(d);
  const auto add_losses = [&](size_t /*j*/, Vector weights, Vector margins) HWY_ATTR {
    const Vector odds = small_exp(hn::Neg(hn::Abs(margins)));
    sums = hn::MulAdd(weights, hn::Sub(hn::Log1p(d, odds), hn::Min(margins, hn::Zero(d))), sums);
  };
  for_each_pair(list, add_losses, [&](size_t /*row*/) HWY_ATTR {
    *total += sum_of(sums);
    sums = hn::Zero(d);
  });
}

void pair_derivatives_kernel(PairScratch& list) {
  const Floats d;
  Vector gradient_sums = hn::Zero(d);
  Vector hessian_sums = hn::Zero(d);
  const auto add_derivatives = [&](size_t j, Vector weights, Vector margins) HWY_ATTR {
    const Vector odds = small_exp(hn::Neg(hn::Abs(margins)));
    const Vector likelier = hn::Div(hn::Set(d, 1), hn::Add(hn::Set(d, 1), odds));
    const Vector other = hn::Mul(odds, likelier);
    const Vector gradient = hn::Mul(weights, hn::IfThenElse(hn::Gt(margins, hn::Zero(d)), other, likelier));
    const Vector hessian = hn::Mul(weights, hn::Mul(likelier, other));
    add_at(&list.gradients[j], gradient);
    add_at(&list.hessians[j], hessian);
    gradient_sums = hn::Add(gradient_sums, gradient);
    hessian_sums = hn::Add(hessian_sums, hessian);
  };
  for_each_pair(list, add_derivatives, [&](size_t row) HWY_ATTR {
    list.gradients[row] -= sum_of(gradient_sums);
    list.hessians[row] += sum_of(hessian_sums);
    gradient_sums = hn::Zero(d);
    hessian_sums = hn::Zero(d);
  });
}

}  // namespace sparseflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparseflow {

void PairScratch::start(size_t list_size) {
  size = list_size;
  const size_t padded_size = (size + kRowPadding - 1) / kRowPadding * kRowPadding;
  for (std::vector<float>* values : {&scores, &gains, &gradients, &hessians}) values->assign(padded_size, 0);
}

float write_lambdas(PairScratch& list, const Places& places) {
  float absolute_sum = 0;
  SF_DISPATCH(lambdas_kernel)(list, places, &absolute_sum);
  return absolute_sum;
}

double sum_pair_losses(PairScratch& list) {
  double total = 0;
  SF_DISPATCH(pair_losses_kernel)(list, &total);
  return total;
}

void write_pair_derivatives(PairScratch& list) { SF_DISPATCH(pair_derivatives_kernel)(list); }

}  // namespace sparseflow
#endif
