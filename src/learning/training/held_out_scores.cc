#include "learning/training/held_out_scores.h"

#include <cmath>
#include <numeric>

#include "base/core/text.h"
#include "learning/objectives/custom_loss.h"
#include "learning/objectives/metrics.h"
#include "learning/objectives/queries.h"

namespace sparseflow {

std::string validation_method(const TrainingSet& set, size_t folds, size_t rows, std::span<const uint64_t> queries) {
  if (set.task.is_ranking() && (set.validation || set.split.column.empty())) {
    const std::string side = set.validation ? "validation" : "held-out";
    return counted(group_by_query(queries).size(), side + " query", side + " queries");
  }
  if (set.validation) return counted(rows, "validation row");
  if (set.split.kind == RowSplit::Kind::ByTime)
    return fmt::format("the latest {} by {}", counted(rows, "row"), quote(set.split.column));
  if (set.split.kind == RowSplit::Kind::ByGroup)
    return fmt::format("{} in held-out groups of {}", counted(rows, "row"), quote(set.split.column));
  if (folds > 1) return fmt::format("{} folds", folds);
  return counted(rows, "held-out row");
}

void HeldOutScores::add(const Targets& targets, const RowList& rows, std::span<const double> scores) {
  for (const uint32_t row : rows) {
    labels_.push_back(targets.labels[row]);
    weights_.push_back(targets.weight(row));
    offsets_.push_back(targets.offset(row));
    if (!targets.queries.empty()) queries_.push_back(targets.queries[row]);
  }
  scores_.insert(scores_.end(), scores.begin(), scores.end());
}

void HeldOutScores::blend(const HeldOutScores& other, double share) {
  for (size_t i = 0; i < std::min(scores_.size(), other.scores_.size()); ++i)
    scores_[i] = std::lerp(scores_[i], other.scores_[i], share);
}

HeldOutScores HeldOutScores::with_targets(const Targets& targets, const RowList& rows) const {
  HeldOutScores other;
  other.add(targets, rows, scores_);
  return other;
}

bool HeldOutScores::suits(const Task& task) const {
  const size_t rows = labels_.size();
  const auto is_label = [&](double label) {
    return task.has_classes() ? label >= 0 && label < static_cast<double>(task.classes.size()) : std::isfinite(label);
  };
  if (task.is_ranking() && queries_.size() != rows) return false;
  return weights_.size() == rows && offsets_.size() == rows && scores_.size() == rows * task.outputs() &&
         std::ranges::all_of(labels_, is_label) &&
         std::ranges::none_of(scores_, [](double score) { return std::isnan(score); });
}

Targets HeldOutScores::targets() const {
  return {.labels = Array<double>::borrow(labels_),
          .weights = Array<double>::borrow(weights_),
          .offsets = Array<double>::borrow(offsets_),
          .queries = Array<uint64_t>::borrow(queries_)};
}

double HeldOutScores::loss(const Task& task, const RunContext& context) const {
  const double own_loss =
      task.custom_loss ? mean_custom_loss(task, targets(), scores_) : mean_loss(task, targets(), scores_, context);
  if (!context.collective.is_distributed()) return own_loss;
  // A metric such as RMSE is the root of a mean, and it is the means that can be averaged.
  const double power = task.loss().metric_is_root && !task.custom_loss ? 2 : 1;
  const double own_weight = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  const double own_sum = own_weight > 0 ? own_weight * std::pow(own_loss, power) : 0;
  std::array sums = {own_sum, own_weight};
  context.collective.sum(sums);
  const auto [sum, weight] = sums;
  return std::pow(sum / weight, 1 / power);
}

void HeldOutScores::record_in(ModelFrame& frame, const TrainingSet& set, std::span<const Fold> folds,
                              const RunContext& context) && {
  for (std::vector<double>* list : {&labels_, &weights_, &offsets_, &scores_})
    *list = context.collective.concatenate(std::move(*list));
  TrainingRecord& record = frame.record;
  const auto metrics_for = [&](std::span<const double> scores) {
    Metrics metrics;
    if (frame.task.custom_loss) metrics.set(kCustomLossMetric, mean_custom_loss(frame.task, targets(), scores));
    for (const auto& [name, value] : metrics_of(frame.task, targets(), scores, context)) metrics.set(name, value);
    return metrics;
  };
  record.validation = metrics_for(scores_);
  record.constant_validation = metrics_for(constant_scores(frame.task, targets()));
  // Folds that do not cover the table are reported by their rows, as one split is.
  const size_t rows = context.collective.total(folds[0].fitted.size() + folds[0].held_out.size());
  record.validation_method = validation_method(set, labels_.size() < rows ? 1 : folds.size(), labels_.size(), queries_);
  Evaluation evaluation{.rows = labels_.size(),
                        .metrics = record.validation,
                        .constant_metrics = record.constant_validation,
                        .labels = std::move(labels_),
                        .weights = std::move(weights_),
                        .predictions = predictions_of(frame.task, std::move(scores_), context),
                        .queries = std::move(queries_)};
  evaluation.sample =
      std::make_shared<const EvaluatedRows>(held_out_part(frame.report_sample, set, folds, context.collective));
  frame.held_out = std::make_shared<const Evaluation>(std::move(evaluation));
}

}  // namespace sparseflow
