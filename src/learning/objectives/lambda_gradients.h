#pragma once

#include <span>
#include <vector>

#include "learning/objectives/pair_kernels.h"
#include "learning/objectives/queries.h"

// The gradients of LambdaMART (Burges 2010). Each pair of a query's rows has a logistic loss, weighted by how much the
// NDCG would change if the two changed places.
//
// Only the first places are sorted, and the rest count as tied, so the time is linear in a query's rows.
//
// Pairs say nothing of how one query's rows compare with another's, though with few queries that is much of what the
// labels know. So the scores can also be anchored to the labels by a squared error (as in Sculley 2010).

namespace sparseflow {

class LambdaGradients {
 public:
  LambdaGradients(const Targets& targets, std::span<const uint32_t> fitted, size_t ndcg_cutoff, bool is_anchored);

  // The fitted rows that are in some pair.
  const std::vector<uint32_t>& rows() const { return rows_.positions; }

  // For those rows, without their weights. All three arrays go by row. `salt` breaks the ties between scores.
  void write(const float* scores, uint64_t salt, float* gradients, float* hessians, const ThreadPool& pool);

 private:
  struct List {
    float share;
    float tail_discount;
  };

  std::vector<float> discounts_;  // of the places that are sorted
  PositionLists rows_;            // a list is a query, or a part of a large one
  std::vector<float> gains_;      // beside the rows, over their list's ideal DCG
  std::vector<float> anchors_;    // beside the rows, or empty
  std::vector<List> lists_;
  std::vector<PairScratch> scratch_;  // by worker
};

}  // namespace sparseflow
