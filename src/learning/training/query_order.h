#pragma once

#include <string>

#include "learning/training/training_set.h"

// A ranker's rows are put in an order that follows from their contents alone. Files often list a query's rows by their
// labels, or by the ranker that is to be replaced. Neither that nor the queries' ids can then reach the model, through
// ties, samples or folds.

namespace sparseflow {

// Refuses options that do not suit the loss, or the other way round.
void check_query_options(const SupervisedOptions& options, const Task& task, const Collective& collective);

// Orders the rows, query by query, and numbers the queries from 0. A row that has weight gets the mean of its query's.
// Returns where each row was before. It refuses rows that have nothing to rank; `source` names them.
RowList order_by_query(Examples& examples, const std::string& source, const RunContext& context);

}  // namespace sparseflow
