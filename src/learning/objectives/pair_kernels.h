#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// The vectorised loops over the pairs of one list of rows. A pair's loss is log(1 + exp(-margin)), where the margin is
// the better row's score less the other's.

namespace sparseflow {

// One thread's arrays for a list. They run on to a whole number of vectors, and are used again for the next list.
struct alignas(64) PairScratch {
  // Call it before filling in the scores and gains of a list with this many rows.
  void start(size_t list_size);

  size_t size = 0;
  std::vector<float> scores;
  std::vector<float> gains;
  // The results.
  std::vector<float> gradients;
  std::vector<float> hessians;

  // For write_lambdas() alone.
  std::vector<float> discounts;
  std::vector<float> exponentials;
  std::vector<float> best_scores;
  std::vector<uint32_t> best_rows;
  std::vector<float> sorted_scores;
  std::vector<uint32_t> sorted_rows;
};

// The places of a list, as LambdaMART sees them.
struct Places {
  // Those of the first places, which are the only ones that are sorted.
  std::span<const float> discounts;
  // That of all other rows.
  float tail_discount;
  // Of tied rows, this one comes first, and the others follow it round the list.
  size_t first_of_ties;
  // Whether a pair's weight is also divided by the distance of its scores, as in LightGBM. Without that or an anchor,
  // a few rows that are far out of place take most of the splits.
  bool favours_close_scores;
};

// The derivatives of the pairs' losses, each times the difference of its gains and that of its discounts. Returns the
// sum of the pairs' absolute gradients.
float write_lambdas(PairScratch& list, const Places& places);

// The sum of the pairs' losses, each times the difference of its gains, which must descend; and that sum's derivatives.
double sum_pair_losses(PairScratch& list);
void write_pair_derivatives(PairScratch& list);

}  // namespace sparseflow
