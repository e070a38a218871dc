#include "learning/report/ranking_sections.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/text.h"
#include "learning/objectives/ranking_metrics.h"
#include "learning/report/chart.h"
#include "learning/training/ranking_checks.h"

namespace sparseflow::report {
namespace {

Curve ndcg_by_cutoff(const Targets& targets, std::span<const double> scores) {
  constexpr size_t kCutoffs = 20;
  const auto measure = [](const RankedQuery& query, std::span<double> values) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = query.ndcg(i + 1);
  };
  const QueryMeasures measures(targets, scores, kCutoffs, measure, ThreadPool());
  Curve curve{.x_name = "first places", .y_name = "ndcg"};
  for (size_t i = 0; i < kCutoffs; ++i) {
    curve.x.push_back(static_cast<double>(i + 1));
    curve.y.push_back(measures.mean(i));
  }
  return curve;
}

Curve ndcg_histogram(const QueryMeasures& measures, size_t cutoff) {
  constexpr size_t kBins = 10;
  Curve curve{.x_name = ndcg_name(cutoff), .y_name = "% of queries", .y = std::vector<double>(kBins)};
  for (size_t bin = 0; bin < kBins; ++bin) curve.x.push_back((static_cast<double>(bin) + 0.5) / kBins);
  for (size_t query = 0; query < measures.queries(); ++query) {
    const size_t bin = std::min(static_cast<size_t>(measures.value(query, 0) * kBins), kBins - 1);
    curve.y[bin] += 100 / static_cast<double>(measures.queries());
  }
  return curve;
}

}  // namespace

Html ranking_sections(const Task& task, const Evaluation& evaluation) {
  const Targets targets = ranked_targets(evaluation);
  const std::vector<double>& scores = evaluation.predictions.scores;
  const Curve at_random = ndcg_by_cutoff(targets, std::vector<double>(scores.size()));
  const QueryMeasures measures = ndcg_of_queries(task, targets, scores, ThreadPool());
  return section(
             "NDCG by depth", "If only this many places count. The dashed line is a random order.",
             chart(ndcg_by_cutoff(targets, scores), {.marks = ChartStyle::Marks::DottedLine, .dashed = &at_random})) +
         section("Queries",
                 fmt::format("How the score varies among {}.", counted(measures.queries(), "query", "queries")),
                 chart(ndcg_histogram(measures, ndcg_cutoff(task)), {.marks = ChartStyle::Marks::Bars}));
}

}  // namespace sparseflow::report
