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

bool has_irrelevant_row(std::span<const double> labels) { return std::ranges::find(labels, 0.0) != labels.end(); }

// Whether nearly each query numbers its rows, from 0 or from 1.
bool look_like_positions(const Targets& targets) {
  constexpr size_t kMaxCheckedQueries = 200;
  // Fewer rows or queries could be graded so by chance.
  constexpr size_t kMinRows = 4;
  constexpr size_t kMinQueries = 10;
  const PositionLists queries = group_by_query(targets.queries);
  size_t checked = 0;
  size_t numbered = 0;
  for (size_t query = 0; query < queries.size() && checked < kMaxCheckedQueries; ++query) {
    if (queries[query].size() < kMinRows) continue;
    std::vector<double> labels;
    for (const uint32_t row : queries[query]) labels.push_back(targets.labels[row]);
    std::ranges::sort(labels);
    const auto is_no_step = [](double lower, double higher) { return higher != lower + 1; };
    ++checked;
    if (labels[0] <= 1 && std::ranges::adjacent_find(labels, is_no_step) == labels.end()) ++numbered;
  }
  return checked >= kMinQueries && 10 * numbered >= 9 * checked;
}

void warn_of_divided_queries(const Evaluation& evaluation, size_t queries, Monitor& monitor) {
  size_t parts = 0;
  for (const Evaluation& group : evaluation.groups) parts += group_by_query(group.queries).size();
  if (parts <= queries) return;
  monitor.warn(
      "the groups divide queries, so each ranks only its own rows of a query. That is easier, and its scores cannot be "
      "compared with the overall ones. Group by a column that is the same throughout a query");
}

}  // namespace

void warn_of_suspect_relevance(const std::string& label, const Targets& targets, Monitor& monitor) {
  if (look_like_positions(targets)) {
    monitor.warn(
        fmt::format("the label {} numbers the rows of each query, like a position. The highest label is ranked "
                    "first, so if the lowest is the best, turn the labels round",
                    quote(label)));
  } else if (!has_irrelevant_row(targets.labels)) {
    monitor.note(
        fmt::format("the label {} is never 0, so every row counts as relevant, and MAP and MRR are 1 in any "
                    "order. Higher labels are ranked first. Give irrelevant rows 0",
                    quote(label)));
  }
}

// A query's rows are in no meaningful order, so neighbours are a fair sample of its pairs.
bool orders_every_query(const Targets& targets, FunctionRef<double(size_t row)> value_of) {
  constexpr int kMinPairs = 50;
  constexpr int kMaxPairs = 2000;
  int agreeing = 0;
  int opposed = 0;
  for (size_t row = 1; row < targets.labels.size() && agreeing + opposed < kMaxPairs; ++row) {
    const double label_step = targets.labels[row] - targets.labels[row - 1];
    if (targets.queries[row] != targets.queries[row - 1] || label_step == 0) continue;
    const double agreement = label_step * (value_of(row) - value_of(row - 1));
    agreeing += agreement > 0 ? 1 : 0;
    opposed += agreement < 0 ? 1 : 0;
    const bool is_undecided = !(agreement > 0 || agreement < 0);  // a tie, or a missing value
    if (is_undecided || (agreeing > 0 && opposed > 0)) return false;
  }
  return agreeing + opposed >= kMinPairs;
}

Targets ranked_targets(const Evaluation& evaluation) {
  return {.labels = Array<double>::borrow(evaluation.labels),
          .weights = Array<double>::borrow(evaluation.weights),
          .queries = Array<uint64_t>::borrow(evaluation.queries)};
}

void report_on_scored_queries(const Task& task, const Evaluation& evaluation, const std::string& source,
                              Monitor& monitor) {
  const PositionLists queries = group_by_query(evaluation.queries);
  note_scattered_queries(queries, source, monitor);
  const QueryMeasures measures = ndcg_in(task, evaluation);
  if (measures.queries() == 0)
    refuse("{}: each query has one row, or none with a label above 0, so there is no order to score", source);
  warn_of_divided_queries(evaluation, queries.size(), monitor);
  if (!has_irrelevant_row(evaluation.labels))
    monitor.note(
        fmt::format("{}: no label is 0, so every row is relevant, and MAP and MRR are 1 in any order", source));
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
  constexpr double kStandardErrors = 3;  // a held-out score is the best of many rounds and blends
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
