#pragma once

#include <span>

#include "learning/objectives/constant.h"
#include "learning/objectives/task.h"
#include "sparseflow/model/supervised_model.h"

// From scores to predictions, and from both to metrics. Scores are row-major, task.outputs() a row, with offsets.

namespace sparseflow {

Predictions predictions_of(const Task& task, std::vector<double> scores, const RunContext& context);

// The order of a Ranking. Of equal scores, the earlier class comes first.
inline bool ranks_before(const RankedClass& first, const RankedClass& second) {
  return first.score != second.score ? first.score > second.score : first.position < second.position;
}

// The loss's own metric, such as log loss, RMSE or a deviance. Settings are chosen by it.
std::string_view loss_metric_name(const Task& task);
// What that is the mean of, or the root of the mean.
double metric_of_row(const Task& task, double label, std::span<const double> scores);
double mean_loss(const Task& task, const Targets& targets, std::span<const double> scores, const RunContext& context);
// One row's term in that mean, before any root is taken.
double metric_of_row(const Task& task, double label, std::span<const double> scores);
// That one, and then accuracy and AUC, or RMSE, MAE and R². Rows count by their weights. A metric that these rows leave
// undefined is left out.
Metrics metrics_of(const Task& task, const Targets& targets, std::span<const double> scores, const RunContext& context);

}  // namespace sparseflow
