// The items that a history links to are scored first. The others have only their factors' score, which a matrix product
// gives for a block of histories and a chunk of items at a time. A history leaves the block once no later item's vector
// is long enough to enter its list (Teflioudi, Gemulla and Mykytiuk 2015).

#include "learning/recommender/ranker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/math/matrix_product.h"

namespace sparseflow::recommender {
namespace {

constexpr size_t kHistoriesPerBlock = 48;

// One history's best items so far.
class Shortlist {
 public:
  void start(History history, size_t items, size_t top) {
    top_ = top;
    threshold_ = std::numeric_limits<float>::min();
    heap_.clear();
    is_closed_.assign(items, false);
    for (const Event& event : history) close(event.item);
  }

  // No lower score can enter.
  float threshold() const { return threshold_; }
  // A closed item has been had, or has been scored.
  bool is_closed(uint32_t item) const { return is_closed_[item]; }
  void close(uint32_t item) { is_closed_[item] = true; }

  void offer(ScoredItem scored) {
    if (heap_.size() == top_) {
      if (!kIsBetter(scored, heap_.front())) return;
      std::ranges::pop_heap(heap_, kIsBetter);
      heap_.pop_back();
    }
    heap_.push_back(scored);
    std::ranges::push_heap(heap_, kIsBetter);
    if (heap_.size() == top_) threshold_ = heap_.front().score;
  }

  std::span<const ScoredItem> finish(History history, std::span<const uint32_t> popular) {
    std::ranges::sort_heap(heap_, kIsBetter);
    if (heap_.size() == top_) return heap_;
    is_closed_.assign(is_closed_.size(), false);
    for (const Event& event : history) close(event.item);
    for (const ScoredItem& listed : heap_) close(listed.item);
    for (size_t next = 0; next < popular.size() && heap_.size() < top_; ++next) {
      if (!is_closed(popular[next])) heap_.push_back({popular[next], 0});
    }
    return heap_;
  }

 private:
  static constexpr auto kIsBetter = [](const ScoredItem& a, const ScoredItem& b) {
    return a.score != b.score ? a.score > b.score : a.item < b.item;
  };

  size_t top_ = 0;
  float threshold_ = 0;
  std::vector<ScoredItem> heap_;  // the worst is in front
  std::vector<bool> is_closed_;
};

// One thread's.
class alignas(64) BlockRanker {
 public:
  BlockRanker(const Scorer& scorer, const ItemFilter& filter, size_t top)
      : scorer_(scorer), filter_(filter), top_(top), factor_part_(scorer.factor_part()) {}

  void rank(std::span<const History> histories, size_t first_position, TakeList take) {
    shortlists_.resize(std::max(shortlists_.size(), histories.size()));
    if (factor_part_ != nullptr) solve_vectors(histories);
    for (size_t row = 0; row < histories.size(); ++row) {
      shortlists_[row].start(histories[row], scorer_.items(), top_);
      offer_linked_items(histories[row], row);
    }
    if (factor_part_ != nullptr) offer_other_items();
    for (size_t row = 0; row < histories.size(); ++row) {
      take(first_position + row, shortlists_[row].finish(histories[row], filter_.popular()));
    }
  }

 private:
  // A history that the product still has to go on with. Its vector is the same row of `vectors_`.
  struct OpenRow {
    size_t shortlist;
    float norm;
  };

  void solve_vectors(std::span<const History> histories) {
    const size_t width = factor_part_->factors->width;
    vectors_.assign(histories.size() * width, 0);
    scratch_.resize(std::max(3 * width, histories.size() * ItemFactors::kItemsPerChunk));
    open_rows_.clear();
    for (size_t row = 0; row < histories.size(); ++row) {
      float* const vector = &vectors_[row * width];
      factor_part_->fill_terms(histories[row], terms_);
      solve_row(terms_, width, kStepsFromZero, vector, scratch_.data());
      open_rows_.push_back({row, std::sqrt(dot(vector, vector, width))});
    }
  }

  // Adds the history's links into `sums_`, and gives their targets. One whose sum has passed through 0 is there twice.
  std::span<const uint32_t> sum_links(History history) {
    size_t found = 0;
    for (const Part& part : scorer_.parts) {
      if (!part.links) continue;
      sums_.resize(scorer_.items());
      float* const sums = sums_.data();
      for (const Event& event : part.recent(history)) {
        const std::span<const Link> links = (*part.links)[event.item];
        const float weight = part.weight_at(event.age) * event.value;
        if (targets_.size() < found + links.size()) targets_.resize(2 * (found + links.size()));
        uint32_t* const targets = targets_.data();
        for (const Link& link : links) {
          const float before = sums[link.target];
          sums[link.target] = before + weight * link.weight;
          // Without a branch, which could not be predicted.
          targets[found] = link.target;
          found += before == 0 ? 1 : 0;
        }
      }
    }
    return {targets_.data(), found};
  }

  void offer_linked_items(History history, size_t row) {
    Shortlist& shortlist = shortlists_[row];
    const ItemFactors* const factors = factor_part_ != nullptr ? factor_part_->factors.get() : nullptr;
    for (const uint32_t item : sum_links(history)) {
      float score = std::exchange(sums_[item], 0.0F);
      if (factors != nullptr) {
        if (shortlist.is_closed(item)) continue;
        shortlist.close(item);
        if (score + open_rows_[row].norm * factors->norms[item] < shortlist.threshold()) continue;
        score += dot(&vectors_[row * factors->width], (*factors)[item], factors->width);
        if (score >= shortlist.threshold() && filter_.admits(item)) shortlist.offer({item, score});
      } else if (score >= shortlist.threshold() && !shortlist.is_closed(item) && filter_.admits(item)) {
        shortlist.offer({item, score});
      }
    }
  }

  void drop_finished_rows(float norm_bound) {
    const size_t width = factor_part_->factors->width;
    for (size_t row = open_rows_.size(); row-- > 0;) {
      if (open_rows_[row].norm * norm_bound >= shortlists_[open_rows_[row].shortlist].threshold()) continue;
      const size_t last = open_rows_.size() - 1;
      if (row != last) std::copy_n(&vectors_[last * width], width, &vectors_[row * width]);
      open_rows_[row] = open_rows_[last];
      open_rows_.pop_back();
    }
  }

  void offer_other_items() {
    constexpr size_t kChunk = ItemFactors::kItemsPerChunk;
    const ItemFactors& factors = *factor_part_->factors;
    for (size_t first = 0; first < scorer_.items(); first += kChunk) {
      drop_finished_rows(factors.norm_bounds[first / kChunk]);
      if (open_rows_.empty()) return;
      const size_t count = std::min(kChunk, scorer_.items() - first);
      const Product product{.rows = open_rows_.size(),
                            .depth = factors.width,
                            .columns = scorer_.items(),
                            .a = {vectors_.data(), factors.width, 1},
                            .packed_b = factors.packed.data()};
      multiply_block(product, {.rows = product.rows, .first_column = first, .columns = count}, scratch_.data(), kChunk);
      for (size_t row = 0; row < open_rows_.size(); ++row) {
        offer_chunk(&scratch_[row * kChunk], first, count, shortlists_[open_rows_[row].shortlist]);
      }
    }
  }

  void offer_chunk(const float* scores, size_t first_item, size_t count, Shortlist& shortlist) const {
    size_t next = find_score_from(scores, 0, count, shortlist.threshold());
    while (next < count) {
      const auto item = static_cast<uint32_t>(first_item + next);
      if (!shortlist.is_closed(item) && filter_.admits(item)) shortlist.offer({item, scores[next]});
      next = find_score_from(scores, next + 1, count, shortlist.threshold());
    }
  }

  const Scorer& scorer_;
  const ItemFilter& filter_;
  const size_t top_;
  const Part* const factor_part_;
  std::vector<Shortlist> shortlists_;

  Buffer<float> sums_;  // by item, and all 0 between histories
  std::vector<uint32_t> targets_;

  std::vector<FactorTerm> terms_;
  std::vector<float> vectors_;
  std::vector<OpenRow> open_rows_;
  std::vector<float> scratch_;
};

}  // namespace

ItemFilter::ItemFilter(const Scorer& scorer, std::vector<bool> is_admitted) : is_admitted_(std::move(is_admitted)) {
  for (const uint32_t item : scorer.popular) {
    if (is_admitted_[item]) admitted_popular_.push_back(item);
  }
}

void rank_items(const Scorer& scorer, const ItemFilter& filter, size_t top, std::span<const History> histories,
                const ThreadPool& pool, TakeList take) {
  const size_t blocks = (histories.size() + kHistoriesPerBlock - 1) / kHistoriesPerBlock;
  const ThreadPool threads = pool.serial_if(blocks == 1);
  std::vector<std::optional<BlockRanker>> rankers(threads.size());
  threads.parallel_for(blocks, [&](size_t block, int worker) {
    if (!rankers[worker]) rankers[worker].emplace(scorer, filter, top);
    const size_t first = block * kHistoriesPerBlock;
    rankers[worker]->rank(histories.subspan(first, std::min(kHistoriesPerBlock, histories.size() - first)), first,
                          take);
  });
}

}  // namespace sparseflow::recommender
