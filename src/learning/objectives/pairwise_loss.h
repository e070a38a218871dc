#pragma once

#include <span>
#include <vector>

#include "learning/objectives/pair_kernels.h"
#include "learning/objectives/queries.h"

// What a linear ranker minimises: the logistic loss of each pair of a query's rows, as in RankNet (Burges et al. 2005).
// A pair counts by the difference of its gains, and the pairs of a query together by the query's weight. Those weights
// do not depend on the scores, so the loss is convex.

namespace sparseflow {

class PairwiseLoss {
 public:
  // Below, scores and derivatives go by position in these rows.
  PairwiseLoss(const Targets& targets, std::span<const uint32_t> rows);

  // Of each query that has pairs, or of each part of a large one.
  std::vector<double> losses(std::span<const double> scores, const ThreadPool& pool) const;
  // The sum of all pairs' weights.
  double total_weight() const { return total_weight_; }

  void write_gradients(std::span<const double> scores, std::span<double> gradients, const ThreadPool& pool) const;
  // The diagonal of the Hessian.
  void write_hessians(std::span<const double> scores, std::span<double> hessians, const ThreadPool& pool) const;

 private:
  void load(size_t list, std::span<const double> scores, PairScratch& scratch) const;
  void write_derivatives(std::span<const double> scores, std::vector<float> PairScratch::* kind,
                         std::span<double> results, const ThreadPool& pool) const;

  PositionLists lists_;          // each by descending gain
  std::vector<float> gains_;     // beside the positions, scaled so that the differences of a list's pairs sum to 1
  std::vector<double> weights_;  // by list
  double total_weight_ = 0;
};

}  // namespace sparseflow
