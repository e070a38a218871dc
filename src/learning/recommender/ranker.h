#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/core/function_ref.h"
#include "base/execution/thread_pool.h"
#include "learning/recommender/scorer.h"

// Finds the best items for histories, exactly, and without scoring every item.

namespace sparseflow::recommender {

struct ScoredItem {
  uint32_t item;
  float score;
};

// The items that may be recommended.
class ItemFilter {
 public:
  // All of them.
  explicit ItemFilter(const Scorer& scorer) : all_popular_(scorer.popular) {}
  ItemFilter(const Scorer& scorer, std::vector<bool> is_admitted);

  bool admits(uint32_t item) const { return is_admitted_.empty() || is_admitted_[item]; }
  // Those that it admits, the most popular first.
  std::span<const uint32_t> popular() const { return is_admitted_.empty() ? all_popular_ : admitted_popular_; }

 private:
  std::span<const uint32_t> all_popular_;
  std::vector<bool> is_admitted_;
  std::vector<uint32_t> admitted_popular_;
};

using TakeList = FunctionRef<void(size_t position, std::span<const ScoredItem> list)>;

// Calls `take` for each history, on several threads. A list has the `top` items of the highest scores above 0 that are
// not in the history, with ties to the earlier item, and then popular items with the score 0. It does not depend on the
// other histories.
void rank_items(const Scorer& scorer, const ItemFilter& filter, size_t top, std::span<const History> histories,
                const ThreadPool& pool, TakeList take);

}  // namespace sparseflow::recommender
