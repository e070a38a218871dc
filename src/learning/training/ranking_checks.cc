#include "learning/training/ranking_checks.h"

#include <algorithm>
#include <cmath>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/objectives/queries.h"
#include "learning/objectives/ranking_metrics.h"

namespace sparseflow {
namespace {

QueryMeasures ndcg_in(const Task& task, const Evaluation& evaluation) {
  return ndcg_of_queries(task, ranked_targets(evaluation), evaluation.predictions.scores, ThreadPool());
}

}  // namespace

Targets ranked_targets(const Evaluation& evaluation) {
  return {.labels = Array<double>::borrow(evaluation.labels),
          .weights = Array<double>::borrow(evaluation.weights),
          .queries = Array<uint64_t>::borrow(evaluation.queries)};
}

void report_unscored_queries(const Task& task, const Evaluation& evaluation, const std::string& source,
                             Monitor& monitor) {
  note_scattered_queries(group_by_query(evaluation.queries), source, monitor);
  const QueryMeasures measures = ndcg_in(task, evaluation);
  if (measures.queries() == 0)
    refuse("{}: each query has one row, or none with a label above 0, so there is no order to score", source);
  if (measures.left_out() == 0) return;
  monitor.note(fmt::format("{}: the metrics leave out {} of {}, for having one row or no relevant row", source,
                           with_commas(measures.left_out()),
                           counted(measures.left_out() + measures.queries(), "query", "queries")));
}

std::string few_scored_queries(const Task& task, const Evaluation& evaluation) {
  constexpr size_t kMinQueries = 10;
  const size_t queries = ndcg_in(task, evaluation).queries();
  return queries < kMinQueries ? "only " + counted(queries, "query", "queries") : "";
}

bool ranks_better_than_constant(const Task& task, const Evaluation& evaluation) {
  constexpr double kStandardErrors = 2;
  // A larger gain is not called "no better", however few queries show it.
  constexpr double kMaxMargin = 0.05;
  const QueryMeasures own = ndcg_in(task, evaluation);
  // The gains over tied scores vary far less than the NDCGs, since some queries are easy in any order.
  const QueryMeasures tied =
      ndcg_of_queries(task, ranked_targets(evaluation), std::vector<double>(evaluation.rows), ThreadPool());
  const double constant = evaluation.constant_metrics.at(ndcg_name(ndcg_cutoff(task)));
  // The constant then ranks by the offsets, and how the gains over those vary is not known here.
  if (constant != tied.mean(0)) return own.mean(0) > constant;
  const double mean_gain = own.mean(0) - tied.mean(0);
  double squares = 0;
  for (size_t query = 0; query < own.queries(); ++query)
    squares += std::pow(own.value(query, 0) - tied.value(query, 0) - mean_gain, 2);
  const double standard_error = std::sqrt(squares) / static_cast<double>(own.queries());
  return mean_gain > std::min(kStandardErrors * standard_error, kMaxMargin);
}

}  // namespace sparseflow
