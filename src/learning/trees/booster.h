#pragma once

#include "learning/objectives/lambda_gradients.h"
#include "learning/training/training_set.h"
#include "learning/trees/balance.h"
#include "learning/trees/gradients.h"
#include "learning/trees/grower.h"

// Gradient boosting (Friedman 2001) with Newton steps: each round fits a tree to the gradients of the scores so far.

namespace sparseflow::trees {

struct BoostingRules {
  GrowthRules growth;
  double learning_rate;
  double row_fraction;     // that each round samples
  double column_fraction;  // that each tree samples
  uint64_t seed;
  // A tree samples at least this many columns, whatever the fraction.
  size_t min_columns = 1;
  bool sees_days = true;     // their target encodings, if there are any
  bool is_anchored = false;  // for a ranker: see lambda_gradients.h
  // The place of this process's first row among all training rows, which fixes the rows' random draws.
  size_t first_row = 0;
  Balance balance;
};

// It is fitted to some rows of a matrix, and keeps the scores of all of them.
class Booster {
 public:
  Booster(const TrainingMatrix& matrix, const Targets& targets, const Task& task, const RowList& fitted,
          const BoostingRules& rules, const RunContext& context);

  // Saves or restores it for a checkpoint. `rounds` is how many have been added, which the caller transfers first.
  void transfer(Snapshot& state, int rounds);

  // Adds one tree for each output.
  void add_round();
  // All outputs of one row, then those of the next. They include the offsets.
  std::vector<double> scores_of(const RowList& rows) const;

  // By output: the score before any tree.
  const std::vector<double>& base() const { return base_; }
  // A split's input is its feature's number in the matrix.
  std::vector<Tree> take_trees() { return std::move(trees_); }

 private:
  void centre_labels(const Targets& targets, const RowList& fitted);
  void divide_labels(const Targets& targets, const RowList& fitted, double divisor);

  size_t current_round() const { return trees_.size() / task_.outputs(); }
  // Roughly the nanoseconds of a pass over the rows.
  double work_of_pass() const { return static_cast<double>(matrix_.rows()); }
  GradientBlock block_of(size_t output, size_t begin, size_t end);
  bool is_balanced_round() const;
  GradientTotals compute_gradients(size_t output, bool is_balanced);
  GradientTotals custom_gradients(size_t output, size_t begin, size_t end);
  void sample_rows(Shard& shard);
  Cell sum_in_bag(const Shard& shard) const;
  void sample_features();
  Tree fit_tree(size_t output);
  void refit_leaves(Tree& tree);
  void recompute_newton_steps(Tree& tree, size_t output);
  void add_to_scores(const Tree& tree, size_t output);
  void convert_to_label_units(Tree& tree) const;

  const RunContext& context_;
  const TrainingMatrix& matrix_;
  const Task& task_;
  BoostingRules rules_;
  std::optional<LambdaGradients> lambdas_;  // for a ranker
  const bool is_every_row_in_bag_;
  Shards shards_;
  Grower grower_;
  const size_t padded_rows_;
  std::vector<double> base_;

  // Floats hold labels and scores best near 1 (see LabelScaling). A row's true score is centre_ + unit_ times what
  // scores_ holds, plus its offset if offsets_ has one.
  Array<double> offsets_;
  double unit_ = 1;
  double centre_ = 0;
  double gradient_unit_ = 1;
  double weight_unit_ = 1;
  std::shared_ptr<const Objective> objective_;  // for labels in that unit

  // By row. Scores and probabilities have padded_rows_ for each output in turn.
  Buffer<float> labels_;
  Buffer<float> weights_;  // with a mean of 1, and 0 for rows that are not fitted
  Buffer<float> scores_;
  Buffer<float> probabilities_;  // only with more than two classes
  Buffer<float> gradients_;
  Buffer<float> hessians_;
  Buffer<Cell> cells_;
  Buffer<uint8_t> is_fitted_;
  Array<uint64_t> queries_;  // a ranker's, whose rows are sampled together

  // Only with a custom loss: the fitted rows, their true labels, and what it gave for them in this round.
  RowList custom_rows_;
  std::vector<double> custom_labels_;
  LossTerms custom_terms_;

  std::vector<GradientTotals> block_totals_;  // for each Shards::kRowBlock rows
  std::vector<uint8_t> is_feature_used_;      // by the current tree
  int encoding_copies_ = 1;                   // of the target-encoded columns
  std::vector<Tree> trees_;
};

}  // namespace sparseflow::trees
