#pragma once

#include <string>

#include "learning/objectives/task.h"
#include "sparseflow/model/supervised_model.h"

// What a user should know of a ranker's score: which queries it leaves out, and whether it can be trusted.

namespace sparseflow {

// The labels, weights and queries, which it borrows.
Targets ranked_targets(const Evaluation& evaluation);

// It is an Error if no query can be scored.
void report_unscored_queries(const Task& task, const Evaluation& evaluation, const std::string& source,
                             Monitor& monitor);

// As "only 3 queries", or empty if the score rests on enough.
std::string few_scored_queries(const Task& task, const Evaluation& evaluation);
// Whether the NDCG is above the constant's by more than luck would put it.
bool ranks_better_than_constant(const Task& task, const Evaluation& evaluation);

}  // namespace sparseflow
