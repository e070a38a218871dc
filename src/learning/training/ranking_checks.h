#pragma once

#include <string>

#include "learning/objectives/task.h"
#include "sparseflow/model/supervised_model.h"

// What a user should know of a ranker's labels and score: which queries it leaves out, and whether it can be trusted.

namespace sparseflow {

// The labels, weights and queries, which it borrows.
Targets ranked_targets(const Evaluation& evaluation);

// For training's rows, which lie query by query. It speaks up if the labels look like positions, or none is 0.
void warn_of_suspect_relevance(const std::string& label, const Targets& targets, Monitor& monitor);
// Likewise: whether a feature alone puts the rows of each query in order, or in the reverse.
bool orders_every_query(const Targets& targets, FunctionRef<double(size_t row)> value_of);

// Says what the metrics leave out, or cannot tell. It is an Error if no query can be scored.
void report_on_scored_queries(const Task& task, const Evaluation& evaluation, const std::string& source,
                              Monitor& monitor);

// As "only 3 queries", or empty if the score rests on enough.
std::string few_scored_queries(const Task& task, const Evaluation& evaluation);
// Whether the NDCG is above the constant's by more than luck would put it.
bool ranks_better_than_constant(const Task& task, const Evaluation& evaluation);

}  // namespace sparseflow
