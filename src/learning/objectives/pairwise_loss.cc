#include "learning/objectives/pairwise_loss.h"

#include <algorithm>

namespace sparseflow {

PairwiseLoss::PairwiseLoss(const Targets& targets, std::span<const uint32_t> rows) {
  // This bounds the pairs of a row. More would cost time and hardly move the weights.
  constexpr size_t kMaxRelevantRows = 64;
  TrainingLists training(targets, rows, kMaxRelevantRows);
  lists_ = std::move(training.lists);
  gains_.reserve(lists_.positions.size());
  const auto label_at = [&](uint32_t position) { return targets.labels[rows[position]]; };
  std::vector<double> gains;
  for (size_t list = 0; list < lists_.size(); ++list) {
    const std::span<uint32_t> positions(&lists_.positions[lists_.starts[list]], lists_[list].size());
    std::ranges::stable_sort(positions, std::greater(), label_at);
    // Only differences count, and without the lowest gain a float keeps more of their digits.
    const double lowest_gain = gain_of_label(label_at(positions.back()));
    gains.clear();
    double sum_above = 0;
    double sum_of_differences = 0;
    for (const uint32_t position : positions) {
      const double gain = gain_of_label(label_at(position)) - lowest_gain;
      sum_of_differences += sum_above - static_cast<double>(gains.size()) * gain;
      sum_above += gain;
      gains.push_back(gain);
    }
    // Labels that differ only in their last digit may have the same gain.
    for (const double gain : gains) gains_.push_back(gain > 0 ? static_cast<float>(gain / sum_of_differences) : 0);
    weights_.push_back(training.shares[list] * targets.weight(rows[positions[0]]));
    total_weight_ += weights_.back();
  }
}

void PairwiseLoss::load(size_t list, std::span<const double> scores, PairScratch& scratch) const {
  const std::span<const uint32_t> positions = lists_[list];
  scratch.start(positions.size());
  for (size_t i = 0; i < positions.size(); ++i)
    scratch.scores[i] = static_cast<float>(scores[positions[i]] - scores[positions[0]]);
  std::copy_n(&gains_[lists_.starts[list]], positions.size(), scratch.gains.begin());
}

std::vector<double> PairwiseLoss::losses(std::span<const double> scores, const ThreadPool& pool) const {
  std::vector<double> losses(lists_.size());
  std::vector<PairScratch> scratch(pool.size());
  lists_.for_each(pool, [&](size_t list, int worker) {
    load(list, scores, scratch[worker]);
    losses[list] = weights_[list] * sum_pair_losses(scratch[worker]);
  });
  return losses;
}

void PairwiseLoss::write_derivatives(std::span<const double> scores, std::vector<float> PairScratch::* kind,
                                     std::span<double> results, const ThreadPool& pool) const {
  std::ranges::fill(results, 0);
  std::vector<PairScratch> scratch(pool.size());
  lists_.for_each(pool, [&](size_t list, int worker) {
    PairScratch& own = scratch[worker];
    load(list, scores, own);
    write_pair_derivatives(own);
    const std::span<const uint32_t> positions = lists_[list];
    for (size_t i = 0; i < positions.size(); ++i) results[positions[i]] = weights_[list] * (own.*kind)[i];
  });
}

void PairwiseLoss::write_gradients(std::span<const double> scores, std::span<double> gradients,
                                   const ThreadPool& pool) const {
  write_derivatives(scores, &PairScratch::gradients, gradients, pool);
}

void PairwiseLoss::write_hessians(std::span<const double> scores, std::span<double> hessians,
                                  const ThreadPool& pool) const {
  write_derivatives(scores, &PairScratch::hessians, hessians, pool);
}

}  // namespace sparseflow
