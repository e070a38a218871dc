#include "learning/training/score_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/objectives/metrics.h"
#include "learning/training/label_checks.h"
#include "learning/training/ranking_checks.h"
#include "learning/training/wording.h"

namespace sparseflow {
namespace {

// With fewer, one row more or less moves a score by over a tenth.
constexpr size_t kMinScoredRows = 10;
// A model that lowers the constant's loss by a smaller share is of no use, however many rows show it.
constexpr double kMinUsefulGain = 0.001;

// The labels of the rows whose weight is not 0.
std::vector<double> counted_labels(std::span<const double> labels, std::span<const double> weights) {
  std::vector<double> kept;
  for (size_t row = 0; row < labels.size(); ++row) {
    if (weights.empty() || weights[row] > 0) kept.push_back(labels[row]);
  }
  return kept;
}

// Only these rows can tell a model from a constant. A label that most rows have is their median.
size_t rows_off_median(std::vector<double> labels) {
  if (labels.empty()) return 0;
  const auto middle = labels.begin() + std::ssize(labels) / 2;
  std::ranges::nth_element(labels, middle);
  return labels.size() - std::ranges::count(labels, *middle);
}

// As "only 2 rows of the class "yes"", or empty if there are enough.
std::string thin_class(const Task& task, const std::vector<double>& labels) {
  // Among many classes some are always small, and each counts for little in the score.
  constexpr size_t kMaxCheckedClasses = 5;
  if (!task.has_classes() || task.classes.size() > kMaxCheckedClasses) return "";
  std::vector<size_t> rows(task.classes.size());
  for (const double label : labels) ++rows[static_cast<size_t>(label)];
  const auto smallest = std::ranges::min_element(rows);
  const size_t min_rows = task.classes.size() == 2 ? kMinScoredRows : kMinScoredRows / 2;
  if (*smallest >= min_rows) return "";
  const std::string amount = *smallest == 0 ? "no row" : "only " + counted(*smallest, "row");
  return fmt::format("{} of the class {}", amount, quote(task.classes[smallest - rows.begin()]));
}

// The handful of rows that a score rests on, or empty if it rests on more.
std::string thin_evidence(const Task& task, const std::vector<double>& labels) {
  if (labels.size() < kMinScoredRows) return "only " + counted(labels.size(), "row");
  if (std::string thin = thin_class(task, labels); !thin.empty()) return thin;
  const size_t differing = rows_off_median(labels);
  if (differing == 0) return "rows that all have the same label";
  if (differing >= kMinScoredRows || 2 * differing >= labels.size()) return "";
  return fmt::format("only {} whose label differs from the rest", counted(differing, "row"));
}

// A log likelihood ratio as a share of the constant's loss: exact for log loss, and close for a small gain in RMSE.
double gain_of(double log_likelihood_ratio, const Task& task, size_t rows, double constant_loss) {
  return log_likelihood_ratio / (static_cast<double>(rows) * (task.has_probabilities() ? constant_loss : 1));
}

// The share of the constant's loss that the best of several settings may gain on these rows by luck.
double gain_by_chance(const Task& task, size_t rows, double constant_loss) {
  constexpr double kLogLikelihoodByChance = 5;
  // A larger gain is not called "no better", however few rows show it.
  constexpr double kMaxGain = 0.05;
  return std::clamp(gain_of(kLogLikelihoodByChance, task, rows, constant_loss), kMinUsefulGain, kMaxGain);
}

// What coefficients gain on their training rows by fitting pure noise. Twice the log likelihood ratio is then
// chi-squared (Wilks' theorem), and this is two standard deviations above its mean.
double gain_by_fitting_noise(const Task& task, size_t coefficients, size_t rows, double constant_loss) {
  // With more, it is the penalty that decides how much noise is fitted.
  constexpr size_t kMaxCoefficients = 200;
  constexpr double kMaxGain = 0.1;
  if (coefficients > kMaxCoefficients) return 0;
  const double mean = static_cast<double>(coefficients) / 2;
  return std::min(gain_of(mean + 2 * std::sqrt(mean), task, rows, constant_loss), kMaxGain);
}

// Two standard errors of the AUC of random scores, within bounds that serve as those of a gain do.
double auc_by_chance(size_t rows_outside_largest_class) {
  constexpr double kMinMargin = 0.005;
  constexpr double kMaxMargin = 0.1;
  const double variance = 1 / (6 * static_cast<double>(rows_outside_largest_class));
  return 0.5 + std::clamp(2 * std::sqrt(variance), kMinMargin, kMaxMargin);
}

std::string beside_constant(std::string_view metric, double own, double constant) {
  return fmt::format("{} {} against {}", metric, short_number(own), short_number(constant));
}

// The figures that show a model to be no better than a constant, or empty if it is better. Scores that are not meant
// to be calibrated are judged by how they rank the rows.
std::string lack_of_gain(const Task& task, const Evaluation& evaluation, const std::vector<double>& labels,
                         bool is_calibrated) {
  if (task.is_ranking()) {
    if (ranks_better_than_constant(task, evaluation)) return "";
    const auto& [name, ndcg] = *evaluation.metrics.begin();
    return beside_constant(name, ndcg, evaluation.constant_metrics.at(name));
  }
  const bool judges_ranking = task.has_classes() && !is_calibrated;
  const std::string_view metric = judges_ranking ? "auc" : loss_metric_name(task);
  if (!evaluation.metrics.contains(metric) || !evaluation.constant_metrics.contains(metric)) return "";
  const double own = evaluation.metrics.at(metric);
  const double constant = evaluation.constant_metrics.at(metric);
  const bool is_better = judges_ranking ? own > auc_by_chance(rows_off_median(labels))
                                        : own < constant * (1 - gain_by_chance(task, labels.size(), constant));
  return is_better ? "" : beside_constant(metric, own, constant);
}

// What the same checks say in training and in `evaluate`.
struct ScoreOccasion {
  std::string_view score;
  std::string_view rows;
  std::string_view advice_on_few_rows;
  std::string_view advice_on_no_gain;
  bool is_calibrated;
  bool checks_weights;
};

// At most one warning: a score that cannot be trusted is not compared.
void warn_of_score(const Task& task, const Evaluation& evaluation, const ScoreOccasion& occasion, Monitor& monitor) {
  const std::vector<double> labels = counted_labels(evaluation.labels, evaluation.weights);
  const std::string thin = task.is_ranking() ? few_scored_queries(task, evaluation) : thin_evidence(task, labels);
  if (!thin.empty()) {
    monitor.warn(
        fmt::format("{} rests on {}, so it says little. {}", occasion.score, thin, occasion.advice_on_few_rows));
    return;
  }
  if (const std::optional<size_t> effective = few_effective_rows(evaluation.weights, Collective())) {
    if (!occasion.checks_weights) return;
    monitor.warn(fmt::format("{} rests on about {} with nearly all the weight. Check the weights, or cap the largest",
                             occasion.score, counted(*effective, "row")));
    return;
  }
  const std::string figures = lack_of_gain(task, evaluation, labels, occasion.is_calibrated);
  if (figures.empty()) return;
  monitor.warn(fmt::format("on {} the model is no better than a constant, or hardly ({}). {}", occasion.rows, figures,
                           occasion.advice_on_no_gain));
}

}  // namespace

void warn_of_held_out_score(const ModelFrame& frame, bool checks_weights, Monitor& monitor) {
  const ScoreOccasion occasion{
      .score = "the held-out score",
      .rows = "held-out rows",
      .advice_on_few_rows = "Get more such rows, or hold out more of them with --validate",
      .advice_on_no_gain = "Check the label and how each column was read, and leave the settings to validation",
      .is_calibrated = frame.task.has_probabilities(),
      .checks_weights = checks_weights};
  warn_of_score(frame.task, *frame.held_out, occasion, monitor);
}

void warn_of_evaluation(const ModelFrame& frame, const Evaluation& evaluation, Monitor& monitor) {
  if (frame.task.is_multi_label) return;
  const ScoreOccasion occasion{
      .score = "the score",
      .rows = "these rows",
      .advice_on_few_rows = "Evaluate on more such rows",
      .advice_on_no_gain = "Check that the label and the columns mean what they did in training",
      .is_calibrated = frame.task.has_probabilities() && recorded_option(frame.record, "class-weight").empty(),
      .checks_weights = true};
  warn_of_score(frame.task, evaluation, occasion, monitor);
}

void warn_of_training_fit(const ModelFrame& frame, const Targets& sample, std::span<const double> scores,
                          size_t coefficients, const RunContext& context) {
  const Task& task = frame.task;
  // A sample may miss nearly all of a rare class, and then says nothing of the fit.
  constexpr size_t kMinDifferingRows = 50;
  const auto pooled = [&](std::span<const double> own) {
    return context.collective.concatenate(std::vector<double>(own.begin(), own.end()));
  };
  const std::vector<double> labels = pooled(sample.labels);
  const Targets targets{
      .labels = Array<double>::borrow(labels), .weights = pooled(sample.weights), .offsets = pooled(sample.offsets)};
  const std::vector<double> all_scores = pooled(scores);
  if (rows_off_median(labels) < kMinDifferingRows) return;
  const double own = mean_loss(task, targets, all_scores, context);
  const double constant = mean_loss(task, targets, constant_scores(task, targets), context);
  const double min_gain = std::max(gain_by_chance(task, labels.size(), constant),
                                   gain_by_fitting_noise(task, coefficients, frame.record.rows, constant));
  if (own < constant * (1 - min_gain)) return;
  context.monitor.warn(
      fmt::format("even on its training rows the model is no better than a constant, or hardly ({}). Check the label "
                  "and how each column was read, and leave the settings to validation",
                  beside_constant(loss_metric_name(task), own, constant)));
}

}  // namespace sparseflow
