#pragma once

#include <set>

#include "learning/features/row_split.h"
#include "learning/objectives/constant.h"
#include "learning/training/source.h"

namespace sparseflow {

using RowList = std::vector<uint32_t>;

// A data set as every supervised trainer sees it: features and targets, with the Schema and the Task that made them.
struct TrainingSet {
  // Whether the values of sparse rows may be NaN, and the numbers of a table infinite.
  enum class MissingValues { Allowed, Refused };

  // Finds the columns' roles and kinds, and makes the features.
  TrainingSet(Dataset data, const SupervisedOptions& options, MissingValues missing, const RunContext& context);

  // The rows whose weight is not 0.
  RowList weighted_rows() const;

  // Whether the options ask for a held-out score, even if they leave no setting to choose by it.
  bool asks_for_validation() const { return validation || validation_fraction || !split.column.empty(); }

  // For a checkpoint's checksum of the data. Saved checkpoints depend on these bytes, so they never change.
  void write(ByteWriter& writer) const;

  Schema schema;
  TrainingSource source;
  Task task;
  Examples examples;
  std::optional<Examples> validation;  // from a file of its own
  std::optional<double> validation_fraction;
  std::shared_ptr<const SupervisedModel> start;  // the model to go on from, or null
  RowSplit split;
  // The date columns whose number feature has been blanked, so that the model takes any day alike.
  std::set<std::string> dates_without_days;
  bool has_weight_column = false;
  bool has_class_weights = false;
  // With class weights: the task's constant as it would be without them.
  std::vector<double> unweighted_constant;
  // Whether a warning has said that a handful of rows hold nearly all the weight.
  bool has_dominant_weights = false;
  uint64_t seed = 0;
};

// Over these rows and those of the other processes.
double mean_weight(const Targets& targets, std::span<const uint32_t> rows, const Collective& collective);

}  // namespace sparseflow
