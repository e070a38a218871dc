#pragma once

#include "base/core/snapshot.h"
#include "learning/training/frame.h"

namespace sparseflow {

// As "5 folds" or "200 held-out rows".
std::string validation_method(const TrainingSet& set, size_t folds, size_t rows,
                              std::span<const uint64_t> queries = {});

// The scores that models gave to rows which they were not fitted on.
class HeldOutScores {
 public:
  // `scores` has task.outputs() for each of the rows, with offsets.
  void add(const Targets& targets, const RowList& rows, std::span<const double> scores);
  // The task's first metric, over all processes: what settings are chosen by.
  double loss(const Task& task, const RunContext& context) const;
  // Moves each score this share of the way to that of another model for the same rows.
  void blend(const HeldOutScores& other, double share);
  // The same scores, for these rows of other targets.
  HeldOutScores with_targets(const Targets& targets, const RowList& rows) const;
  // Puts the metrics of all processes' rows into the record. The scores are those of these folds, in their order.
  void record_in(ModelFrame& frame, const TrainingSet& set, std::span<const Fold> folds, const RunContext& context) &&;

  void transfer(Snapshot& state) { state(labels_, weights_, offsets_, scores_); }
  // The rest of a ranker's.
  void transfer_queries(Snapshot& state) { state(queries_); }
  // Whether what was read from a checkpoint can be scores for this task.
  bool suits(const Task& task) const;

  // Of this process's rows.
  Targets targets() const;
  std::span<const double> scores() const { return scores_; }
  std::span<double> scores() { return scores_; }

 private:
  std::vector<double> labels_;
  std::vector<double> weights_;
  std::vector<double> offsets_;
  std::vector<double> scores_;
  std::vector<uint64_t> queries_;  // only for a ranker
};

}  // namespace sparseflow
