#include "learning/objectives/metrics.h"

#include <numeric>

#include "base/execution/run_context.h"
#include "learning/objectives/ranking_metrics.h"

namespace sparseflow {
namespace {

constexpr size_t kMetricBlock = 2048;  // rows to a task

// A value, or a class's number.
double predicted_value(const Task& task, std::span<const double> scores) {
  if (!task.has_classes()) return inverse_link(task.loss().link, scores[0]);
  if (scores.size() == 1) return scores[0] > 0 ? 1 : 0;
  return static_cast<double>(std::ranges::max_element(scores) - scores.begin());
}

// The weighted mean of term(label, scores). Sums go by fixed blocks, so that threads do not change them.
template <class Term>
double mean_over_rows(const Task& task, const Targets& targets, std::span<const double> scores,
                      const RunContext& context, Term term) {
  struct Sums {
    double terms = 0;
    double weights = 0;
  };
  const size_t rows = targets.labels.size();
  const size_t width = task.outputs();
  std::vector<Sums> blocks(rows / kMetricBlock + 1);
  context.pool.parallel_blocks(rows, kMetricBlock, [&](size_t begin, size_t end) {
    Sums sums;
    for (size_t row = begin; row < end; ++row) {
      const double weight = targets.weight(row);
      if (weight > 0) sums.terms += weight * term(targets.labels[row], scores.subspan(row * width, width));
      sums.weights += weight;
    }
    blocks[begin / kMetricBlock] = sums;
  });
  Sums total;
  for (const Sums& block : blocks) {
    total.terms += block.terms;
    total.weights += block.weights;
  }
  return total.terms / total.weights;
}

double log_loss_of_row(const Task& task, double label, std::span<const double> scores) {
  constexpr double kMinProbability = 1e-15;  // so that one certain mistake does not make the mean infinite
  thread_local std::vector<double> probabilities;
  probabilities.resize(task.classes.size());
  write_probabilities(scores, task.is_softmax, probabilities);
  return -std::log(std::max(probabilities[static_cast<size_t>(label)], kMinProbability));
}

// The chance that a row of the class scores above one of another, with ties as half. NaN if either side is empty.
template <class ScoreOf>
double area_under_curve(const Targets& targets, double positive_class, ScoreOf score_of) {
  std::vector<std::pair<double, uint32_t>> order(targets.labels.size());
  for (uint32_t row = 0; row < order.size(); ++row) order[row] = {score_of(row), row};
  std::ranges::sort(order);
  double area = 0;
  double positives = 0;
  double negatives = 0;
  size_t next = 0;
  while (next < order.size()) {
    const double score = order[next].first;
    double tied[2] = {};  // the weight of the negative rows with this score, and of the positive ones
    do {
      const uint32_t row = order[next].second;
      tied[targets.labels[row] == positive_class ? 1 : 0] += targets.weight(row);
      ++next;
    } while (next < order.size() && order[next].first == score);
    area += tied[1] * (negatives + tied[0] / 2);
    positives += tied[1];
    negatives += tied[0];
  }
  return area / (positives * negatives);
}

// With more than two classes, the mean over those that the rows have, each against the rest.
double mean_area_under_curve(const Task& task, const Targets& targets, std::span<const double> scores,
                             const RunContext& context) {
  const size_t width = task.outputs();
  if (width == 1) return area_under_curve(targets, 1, [&](size_t row) { return scores[row]; });
  const Predictions predictions = predictions_of(task, {scores.begin(), scores.end()}, context);
  const std::vector<double>& ranked = task.has_probabilities() ? predictions.probabilities : predictions.scores;
  std::vector<double> areas(width);
  context.pool.parallel_for(width, [&](size_t k, int) {
    areas[k] = area_under_curve(targets, static_cast<double>(k), [&](size_t row) { return ranked[row * width + k]; });
  });
  std::erase_if(areas, [](double area) { return std::isnan(area); });
  return std::accumulate(areas.begin(), areas.end(), 0.0) / static_cast<double>(areas.size());
}

}  // namespace

Predictions predictions_of(const Task& task, std::vector<double> scores, const RunContext& context) {
  const size_t width = task.outputs();
  const size_t rows = scores.size() / width;
  const size_t classes = task.has_probabilities() ? task.classes.size() : 0;
  Predictions predictions{.values = std::vector<double>(rows),
                          .scores = std::move(scores),
                          .probabilities = std::vector<double>(rows * classes)};
  context.pool.parallel_blocks(rows, kMetricBlock, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const std::span<const double> own = std::span(predictions.scores).subspan(row * width, width);
      predictions.values[row] = predicted_value(task, own);
      if (classes > 0)
        write_probabilities(own, task.is_softmax, std::span(predictions.probabilities).subspan(row * classes, classes));
    }
  });
  return predictions;
}

double metric_of_row(const Task& task, double label, std::span<const double> scores) {
  if (!task.has_classes()) return task.objective->row_metric(scores[0], label);
  if (task.has_probabilities()) return log_loss_of_row(task, label, scores);
  // Each class against the rest.
  double sum = 0;
  for (size_t output = 0; output < scores.size(); ++output) {
    const size_t own_class = scores.size() == 1 ? 1 : output;
    sum += task.objective->row_metric(scores[output], label == static_cast<double>(own_class) ? 1 : -1);
  }
  return sum;
}

std::string_view loss_metric_name(const Task& task) { return task.loss().metric; }

double mean_loss(const Task& task, const Targets& targets, std::span<const double> scores, const RunContext& context) {
  if (task.is_ranking()) return 1 - ndcg_of_queries(task, targets, scores, context.pool).mean(0);
  const auto term = [&](double label, std::span<const double> own) { return metric_of_row(task, label, own); };
  const double mean = mean_over_rows(task, targets, scores, context, term);
  return task.loss().metric_is_root ? std::sqrt(mean) : mean;
}

Metrics metrics_of(const Task& task, const Targets& targets, std::span<const double> scores,
                   const RunContext& context) {
  if (task.is_ranking()) return ranking_metrics(task, targets, scores, context.pool);
  Metrics metrics;
  const auto add = [&](std::string_view name, double value) {
    if (std::isfinite(value)) metrics.set(name, value);
  };
  // The mean of term(label, predicted value).
  const auto mean_of = [&](auto term) {
    return mean_over_rows(task, targets, scores, context, [&](double label, std::span<const double> own) {
      return term(label, predicted_value(task, own));
    });
  };
  add(loss_metric_name(task), mean_loss(task, targets, scores, context));
  if (task.has_classes()) {
    add("accuracy", mean_of([](double label, double value) { return label == value ? 1 : 0; }));
    add("auc", mean_area_under_curve(task, targets, scores, context));
    return metrics;
  }
  const double mean_label = mean_of([](double label, double) { return label; });
  const double variance = mean_of([&](double label, double) { return (label - mean_label) * (label - mean_label); });
  const double square_error = mean_of([](double label, double value) { return (label - value) * (label - value); });
  add("rmse", std::sqrt(square_error));
  add("mae", mean_of([](double label, double value) { return std::abs(label - value); }));
  add("r2", 1 - square_error / variance);
  return metrics;
}

}  // namespace sparseflow
