#include "learning/objectives/lambda_gradients.h"

#include <algorithm>
#include <cmath>

#include "base/core/random.h"

namespace sparseflow {
namespace {

// Pairs somewhat below the cutoff teach the trees too, and hold the rows that may yet rise above it.
constexpr size_t kMinSortedPlaces = 32;
constexpr size_t kPlacesBelowCutoff = 8;
// With more, a few sorted places would be too small a sample of a query to learn from.
constexpr size_t kMaxRelevantRowsOfList = 128;
// The squared errors of a list together have this hessian, which is about that of its pairs.
constexpr float kAnchorWeight = 1.5;
// The anchors' standard deviation: about what the pairs alone give the scores.
constexpr double kAnchorSpread = 3;

// The labels, standardised. They must not all be the same.
std::vector<float> anchors_of(const Targets& targets, std::span<const uint32_t> rows) {
  const auto label_of = [&](uint32_t row) { return targets.labels[row]; };
  const double unit = label_of(std::ranges::max(rows, {}, label_of));  // so that tiny labels' squares do not vanish
  const auto count = static_cast<double>(rows.size());
  double mean = 0;
  for (const uint32_t row : rows) mean += label_of(row) / unit / count;
  double variance = 0;
  for (const uint32_t row : rows) variance += std::pow(label_of(row) / unit - mean, 2) / count;
  std::vector<float> anchors;
  for (const uint32_t row : rows)
    anchors.push_back(static_cast<float>(kAnchorSpread * (label_of(row) / unit - mean) / std::sqrt(variance)));
  return anchors;
}

}  // namespace

LambdaGradients::LambdaGradients(const Targets& targets, std::span<const uint32_t> fitted, size_t ndcg_cutoff,
                                 bool is_anchored) {
  TrainingLists training(targets, fitted, kMaxRelevantRowsOfList);
  rows_ = std::move(training.lists);
  for (uint32_t& position : rows_.positions) position = fitted[position];
  if (is_anchored) anchors_ = anchors_of(targets, rows_.positions);

  const size_t sorted_places = std::max(kMinSortedPlaces, ndcg_cutoff + kPlacesBelowCutoff);
  for (size_t place = 0; place < sorted_places; ++place) discounts_.push_back(static_cast<float>(discount_at(place)));
  std::vector<double> tail_sums = {0};  // of the discounts of that many places after the sorted ones
  std::vector<double> gains;
  std::vector<double> best_gains;
  gains_.reserve(rows_.positions.size());
  for (size_t list = 0; list < rows_.size(); ++list) {
    gains.clear();
    for (const uint32_t row : rows_[list]) gains.push_back(gain_of_label(targets.labels[row]));
    best_gains.resize(std::min(gains.size(), sorted_places));
    std::ranges::partial_sort_copy(gains, best_gains, std::greater());
    double ideal_dcg = 0;
    for (size_t place = 0; place < best_gains.size(); ++place) ideal_dcg += best_gains[place] * discounts_[place];
    for (const double gain : gains) gains_.push_back(static_cast<float>(gain / ideal_dcg));

    const size_t tail = gains.size() - best_gains.size();
    while (tail_sums.size() <= tail)
      tail_sums.push_back(tail_sums.back() + discount_at(sorted_places + tail_sums.size() - 1));
    const double tail_discount = tail_sums[tail] / static_cast<double>(std::max<size_t>(tail, 1));
    lists_.push_back({static_cast<float>(training.shares[list]), static_cast<float>(tail_discount)});
  }
}

void LambdaGradients::write(const float* scores, uint64_t salt, float* gradients, float* hessians,
                            const ThreadPool& pool) {
  scratch_.resize(pool.size());
  rows_.for_each(pool, [&](size_t list, int worker) {
    const std::span<const uint32_t> rows = rows_[list];
    PairScratch& own = scratch_[worker];
    own.start(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) own.scores[i] = scores[rows[i]];
    std::copy_n(&gains_[rows_.starts[list]], rows.size(), own.gains.begin());
    const Places places{.discounts = discounts_,
                        .tail_discount = lists_[list].tail_discount,
                        .first_of_ties = Random(salt, list).below(rows.size()),
                        .favours_close_scores = anchors_.empty()};
    const float pull = 2 * write_lambdas(own, places);
    // As in LightGBM, a query with many pairs counts for more than one with few, but only by the logarithm.
    const float factor = lists_[list].share * (pull > 0 ? std::log2(1 + pull) / pull : 1);
    for (size_t i = 0; i < rows.size(); ++i) {
      gradients[rows[i]] = factor * own.gradients[i];
      hessians[rows[i]] = factor * own.hessians[i];
    }
    if (anchors_.empty()) return;
    const float weight = lists_[list].share * kAnchorWeight / static_cast<float>(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      gradients[rows[i]] += weight * (own.scores[i] - anchors_[rows_.starts[list] + i]);
      hessians[rows[i]] += weight;
    }
  });
}

}  // namespace sparseflow
