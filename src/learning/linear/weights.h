#pragma once

#include <optional>

#include "base/core/options.h"
#include "learning/linear/design.h"
#include "learning/linear/label_tree.h"
#include "learning/training/model_file.h"
#include "sparseflow/linear/linear.h"

// What a LinearModel holds, and the functions that the ways in call to train or read one.

namespace sparseflow {

struct LinearWeights {
  size_t outputs() const { return intercepts.size(); }
  std::span<const float> of_column(size_t column) const { return {values.data() + column * outputs(), outputs()}; }
  void scale_scores(double factor) {
    for (float& value : values) value = static_cast<float>(value * factor);
    for (double& intercept : intercepts) intercept *= factor;
  }

  Design design;
  Buffer<float> values;  // one for each output, side by side for each column of the design
  std::vector<double> intercepts;
  // For a table: how much each of its columns moves the training rows' scores, as a standard deviation.
  std::vector<double> spreads;
  // With several labels a row, in place of the values and the intercepts.
  std::optional<linear::LabelForest> forest;
};

void declare_options(OptionList& list, LinearOptions& options);
LinearModel train_linear(Dataset data, const LinearOptions& options, const RunContext& context);
LinearModel read_linear_model(ModelReader& file);

// For each of a table's columns, the spread of what it adds to the scores of these rows.
std::vector<double> column_spreads(const LinearWeights& weights, const Schema& schema, const SparseMatrix& matrix,
                                   std::span<const uint32_t> rows, const RunContext& context);

}  // namespace sparseflow
