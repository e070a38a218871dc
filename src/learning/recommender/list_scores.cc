#include "learning/recommender/list_scores.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "learning/recommender/ranker.h"

namespace sparseflow::recommender {
namespace {

double gain_at(size_t rank) { return 1 / std::log2(static_cast<double>(rank) + 2); }

struct Hits {
  double count = 0;
  double ndcg = 0;
};

Hits hits_within(std::span<const ScoredItem> list, size_t length, const std::vector<uint32_t>& wanted) {
  Hits hits;
  for (size_t rank = 0; rank < std::min(length, list.size()); ++rank) {
    if (!std::ranges::binary_search(wanted, list[rank].item)) continue;
    hits.count += 1;
    hits.ndcg += gain_at(rank);
  }
  if (hits.count == 0) return hits;
  double best_possible = 0;
  for (size_t rank = 0; rank < std::min(length, wanted.size()); ++rank) best_possible += gain_at(rank);
  hits.ndcg /= best_possible;
  return hits;
}

}  // namespace

Metrics ListScores::as_metrics() const {
  Metrics metrics;
  metrics.set("ndcg", ndcg);
  metrics.set("recall", recall);
  metrics.set("precision", precision);
  metrics.set("hit_rate", hit_rate);
  metrics.set("coverage", coverage);
  return metrics;
}

ListScores score_lists(const Scorer& scorer, const LaterItems& later, size_t top, size_t depth,
                       const ThreadPool& pool) {
  std::vector<ListScores> by_user(later.histories.size());
  std::vector<std::atomic<bool>> is_listed(scorer.items());
  rank_items(scorer, ItemFilter(scorer), depth, later.histories, pool,
             [&](size_t user, std::span<const ScoredItem> list) {
               const std::vector<uint32_t>& wanted = later.items[user];
               const Hits hits = hits_within(list, top, wanted);
               ListScores& scores = by_user[user];
               scores.ndcg = hits.ndcg;
               scores.recall = hits.count / static_cast<double>(wanted.size());
               scores.precision = hits.count / static_cast<double>(top);
               scores.hit_rate = hits.count > 0 ? 1 : 0;
               scores.deep_ndcg = hits_within(list, depth, wanted).ndcg;
               for (const ScoredItem& listed : list.first(std::min(top, list.size()))) {
                 is_listed[listed.item].store(true, std::memory_order_relaxed);
                 scores.mean_score += listed.score / static_cast<double>(top);
               }
             });

  // Summed in order, so that threads do not change the bits.
  ListScores means;
  for (double ListScores::* const member : {&ListScores::ndcg, &ListScores::recall, &ListScores::precision,
                                            &ListScores::hit_rate, &ListScores::deep_ndcg, &ListScores::mean_score}) {
    for (const ListScores& scores : by_user) means.*member += scores.*member;
    means.*member /= static_cast<double>(by_user.size());
  }
  const auto listed_items = std::count(is_listed.begin(), is_listed.end(), true);
  means.coverage = static_cast<double>(listed_items) / static_cast<double>(scorer.items());
  return means;
}

}  // namespace sparseflow::recommender
