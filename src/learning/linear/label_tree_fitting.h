#pragma once

#include "learning/linear/batches.h"
#include "learning/linear/label_clusters.h"

// Fits the models of label trees. A node sees only the rows that have a label below it, and only their columns.

namespace sparseflow::linear {

// `rows` are the problem's. It gives the sum of the nodes' certificates.
Certificate fit_label_trees(std::span<LabelTree> trees, const Problem& problem, const RowsByLabel& rows,
                            const LinearOptions& options, const FitRequest& request);

}  // namespace sparseflow::linear
