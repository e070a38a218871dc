#pragma once

#include <cstdint>
#include <vector>

#include "base/execution/thread_pool.h"
#include "learning/recommender/scorer.h"
#include "sparseflow/model/model.h"

// How well lists foresee the items that users went on to have. Validation and `evaluate` share it.

namespace sparseflow::recommender {

// For an item that the model does not know, which no list can have.
inline constexpr uint32_t kUnknownItem = UINT32_MAX;

struct LaterItems {
  std::vector<History> histories;
  // For each history, in ascending order. None is empty.
  std::vector<std::vector<uint32_t>> items;
};

// Means over the users. Checkpoints hold these.
struct ListScores {
  Metrics as_metrics() const;

  double ndcg = 0;
  double recall = 0;
  double precision = 0;
  double hit_rate = 0;
  // The share of all items that are in some list.
  double coverage = 0;
  // Of the lists to their whole depth.
  double deep_ndcg = 0;
  // Of the items in the lists.
  double mean_score = 0;
};

// Of the first `top` items of lists of `depth`.
ListScores score_lists(const Scorer& scorer, const LaterItems& later, size_t top, size_t depth, const ThreadPool& pool);

}  // namespace sparseflow::recommender
