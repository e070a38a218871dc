#pragma once

#include <memory>
#include <string>
#include <vector>

#include "learning/features/schema.h"
#include "learning/objectives/classes.h"
#include "learning/objectives/loss_table.h"
#include "sparseflow/data/supervised_options.h"

// What a model predicts: its loss, and its classes if it has any. It turns a label column into training targets.

namespace sparseflow {

struct Task {
  Task() = default;
  // From the label column of the training data. The loss has its default parameter until set_loss_parameter().
  Task(const Dataset& data, const Column& label, Loss asked, const RunContext& context,
       ClassOrder order = ClassOrder::Natural);
  explicit Task(ByteReader& reader);
  // A checkpoint's checksum covers these bytes, so they must stay as they are.
  void write(ByteWriter& writer) const;

  const LossInfo& loss() const { return objective->info(); }
  bool has_classes() const { return !classes.empty(); }
  bool is_ranking() const { return loss().is_for_ranking; }
  bool has_probabilities() const { return loss().link == Link::Logit; }
  // The scores of a row. Two classes share one, which is that of the second.
  size_t outputs() const { return classes.size() > 2 || is_multi_label ? classes.size() : 1; }

  // What later data's label is read as.
  ColumnKind label_kind() const;
  // How later data may write a label of numbers.
  CellStyle label_style() const;
  // The label column of some data, as the kind that training had. A missing label is NaN or empty.
  Column label_of(const Dataset& data, const Schema& schema, const RunContext& context) const;
  // The labels, weights and offsets of some data, checked. A weight column may be absent.
  Targets targets_of(const Dataset& data, const Schema& schema, const RunContext& context) const;

  std::shared_ptr<const Objective> objective;
  // During training only: what trees minimise and validate by, in place of the objective.
  CustomLoss custom_loss = nullptr;
  bool is_softmax = false;  // or else each class is scored against the rest
  // As they were first written, in order of value or else in the ClassOrder of training.
  std::vector<std::string> classes;
  std::vector<double> class_values;  // if they are numbers
  char decimal_mark = 0;
  // What is best without features: each class's share, or one value.
  std::vector<double> constant;
  // Whether a row may have any number of the classes, and what then stands between them in a cell.
  bool is_multi_label = false;
  char label_separator = 0;

 private:
  void check_class_count(const Dataset& data, const Column& label, const RunContext& context) const;
  Array<double> class_numbers(const Dataset& data, const Column& label, const RunContext& context) const;
};

}  // namespace sparseflow
