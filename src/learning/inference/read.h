#pragma once

#include "base/execution/run_context.h"
#include "learning/inference/wanted_column.h"
#include "sparseflow/data/read.h"

// Reading whole files into one Dataset, for training.

namespace sparseflow {

// What the data is for, if it is not to train a supervised model.
struct ReadPlan {
  // For a model's validation data: the columns that it knows. Any others are left as categories.
  std::vector<WantedColumn> wanted;
  // See InferenceContext.
  bool is_for_ordering = false;
  // Only the wanted columns are read.
  bool skips_other_columns = false;
};

// Of several processes, each gets its share of the rows.
Dataset read_dataset(const std::vector<std::string>& paths, const ColumnOptions& options, const RunContext& context,
                     const ReadPlan& plan = {});

}  // namespace sparseflow
