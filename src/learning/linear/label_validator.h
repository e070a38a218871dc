#pragma once

#include <string_view>
#include <vector>

#include "learning/linear/label_clusters.h"
#include "learning/linear/validator.h"

// Validation with several labels a row: fits forests on each fold's rows, and ranks the labels of the others.

namespace sparseflow::linear {

// For each held-out row, its best labels and any others that may be likely.
class HeldOutLabels {
 public:
  // It calibrates the rankings' probabilities. It refers to the targets and the rows.
  HeldOutLabels(const Targets& targets, const RowList& rows, std::vector<Ranking> rankings);

  const Calibration& calibration() const { return calibration_; }
  // The mean over rows of the squared errors of all labels' probabilities. Unlike the log loss, it is bounded for a
  // label that the search did not reach.
  double brier_score() const;
  // The one with the highest F1 over all labels. Where several tie, the nearest to one half.
  double best_threshold(bool always_predicts) const;
  // With the forest's threshold.
  void record_in(ModelFrame& frame, const Validation& validation, const LabelForest& forest) const;

 private:
  std::span<const uint32_t> actual(size_t place) const { return targets_.label_sets.of(rows_[place]); }
  bool has(size_t place, uint32_t label) const { return std::ranges::binary_search(actual(place), label); }
  double weight(size_t place) const { return targets_.weight(rows_[place]); }
  Calibration fit_calibration() const;

  const Targets& targets_;
  const RowList& rows_;
  std::vector<Ranking> rankings_;
  Calibration calibration_;
};

class LabelValidator {
 public:
  LabelValidator(const Validation& validation, const DesignProblem& data);

  HeldOutLabels rank(Loss loss, double l2, size_t max_trees, const StageName& stage, std::string_view title) const;

 private:
  const Validation& validation_;
  const DesignProblem& data_;
  // By fold.
  std::vector<RowsByLabel> rows_by_label_;
  std::vector<std::vector<LabelTree>> shapes_;
  RowList held_out_;  // of all folds, one after another
};

}  // namespace sparseflow::linear
