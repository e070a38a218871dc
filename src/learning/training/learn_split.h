#pragma once

#include "learning/features/row_split.h"
#include "learning/features/schema.h"
#include "learning/table/names.h"
#include "sparseflow/data/supervised_options.h"

// From --validate-by-time or --validate-by-group to the split of the training rows.

namespace sparseflow {

// A ranker's split keeps each query whole. Its targets are in the order of the queries, and `given_rows` says where
// each is in the data.
RowSplit learn_split(const Dataset& data, const ColumnRoles& roles, const Targets& targets,
                     std::span<const uint32_t> given_rows, const SupervisedOptions& options, const RunContext& context);

// For a table whose rows are held out at random. Says nothing if it has no dates.
void suggest_split_by_time(const Schema& schema, Monitor& monitor);

}  // namespace sparseflow
