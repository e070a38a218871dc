#include "learning/objectives/constant.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/execution/run_context.h"

namespace sparseflow {
namespace {

// Cuts the sorted values into runs of one length. The middle value of each stands for it, with the whole run's weight.
WeightedValues summary_of(WeightedValues values) {
  constexpr size_t kMaxRuns = 1024;  // trades the quantiles' precision against the bytes that processes exchange
  std::ranges::sort(values);
  const size_t run = values.size() / kMaxRuns + 1;
  WeightedValues summary;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i % run == 0) {
      const size_t middle = std::min(i + run / 2, values.size() - 1);
      summary.emplace_back(values[middle].first, 0);
    }
    summary.back().second += values[i].second;
  }
  return summary;
}

std::vector<double> class_shares(size_t classes, const Targets& targets, std::span<const uint32_t> rows,
                                 const Collective& collective) {
  std::vector<double> shares(classes);
  double total = 0;
  for (const uint32_t row : rows) {
    if (targets.label_sets.offsets.empty()) {
      shares[static_cast<size_t>(targets.labels[row])] += targets.weight(row);
    } else {
      for (const uint32_t label : targets.label_sets.of(row)) {
        if (label < classes) shares[label] += targets.weight(row);
      }
    }
    total += targets.weight(row);
  }
  collective.sum(shares);
  total = collective.total(total);
  for (double& share : shares) share /= total;
  return shares;
}

double ratio_of_sums(const Objective& objective, const Targets& targets, std::span<const uint32_t> rows,
                     const Collective& collective) {
  double numerator = 0;
  double denominator = 0;
  for (const uint32_t row : rows) {
    const Objective::ConstantTerms terms = objective.constant_terms(targets.labels[row], targets.offset(row));
    numerator += targets.weight(row) * terms.numerator;
    denominator += targets.weight(row) * terms.denominator;
  }
  numerator = collective.total(numerator);
  denominator = collective.total(denominator);
  return numerator / denominator;
}

double score_of_share(const Task& task, double share) {
  share = std::clamp(share, kMinConstant, 1 - kMinConstant);
  if (!task.has_probabilities()) return 2 * share - 1;  // the mean of labels that are -1 and +1
  const bool is_against_rest = !task.is_softmax || task.outputs() == 1;
  return std::log(is_against_rest ? share / (1 - share) : share);
}

// The b at which the weighted mean of sigmoid(b + offset) is sigmoid(log_odds), which minimises the logistic loss. It
// is found by Newton's method. The mean rises with b, so a bracket keeps the steps safe.
double logistic_intercept(double log_odds, double mean_offset, const Targets& targets, std::span<const uint32_t> rows,
                          const Collective& collective) {
  constexpr int kMaxSteps = 100;
  constexpr double kConvergedStep = 1e-9;
  double max_distance = 0;
  for (const uint32_t row : rows) max_distance = std::max(max_distance, std::abs(targets.offset(row) - mean_offset));
  max_distance = collective.max(max_distance);

  const double share = 1 / (1 + std::exp(-log_odds));
  double intercept = log_odds - mean_offset;
  double low = intercept - max_distance;
  double high = intercept + max_distance;
  for (int step = 0; step < kMaxSteps; ++step) {
    std::array<double, 2> sums = {};
    auto& [gradient, hessian] = sums;
    for (const uint32_t row : rows) {
      const double probability = 1 / (1 + std::exp(-intercept - targets.offset(row)));
      gradient += targets.weight(row) * (probability - share);
      hessian += targets.weight(row) * probability * (1 - probability);
    }
    collective.sum(sums);
    if (std::abs(gradient) <= kConvergedStep * hessian) break;
    if (gradient < 0) {
      low = intercept;
    } else {
      high = intercept;
    }
    const double next = intercept - gradient / hessian;
    intercept = next > low && next < high ? next : std::midpoint(low, high);
  }
  return intercept;
}

// A regression's constant already allows for the offsets, but the classes' shares do not.
std::vector<double> scores_beside_offsets(const Task& task, std::span<const double> constant, const Targets& targets,
                                          std::span<const uint32_t> rows, const Collective& collective) {
  std::vector<double> scores = scores_for(task, constant);
  const bool offsets_cancel = task.is_softmax && task.outputs() > 1;
  if (!task.has_classes() || offsets_cancel || !collective.any(!targets.offsets.empty())) return scores;

  double offset_sum = 0;
  double weight_sum = 0;
  for (const uint32_t row : rows) {
    offset_sum += targets.weight(row) * targets.offset(row);
    weight_sum += targets.weight(row);
  }
  offset_sum = collective.total(offset_sum);
  weight_sum = collective.total(weight_sum);
  if (weight_sum == 0) return scores;
  const double mean_offset = offset_sum / weight_sum;
  for (double& score : scores) {
    if (task.has_probabilities()) {
      score = logistic_intercept(score, mean_offset, targets, rows, collective);
    } else {
      score -= mean_offset;
    }
  }
  return scores;
}

}  // namespace

void pool_for_quantiles(std::vector<WeightedValues>& lists, const RunContext& context) {
  if (!context.collective.is_distributed()) return;
  for (WeightedValues& list : lists) list = summary_of(std::move(list));
  context.collective.concatenate_each(lists);
}

WeightedValues pooled_labels(const Targets& targets, std::span<const uint32_t> rows, const RunContext& context) {
  std::vector<WeightedValues> lists(1);
  for (const uint32_t row : rows) lists[0].emplace_back(targets.labels[row] - targets.offset(row), targets.weight(row));
  pool_for_quantiles(lists, context);
  return std::move(lists[0]);
}

std::vector<double> best_constant(const Task& task, const Targets& targets, std::span<const uint32_t> rows,
                                  const RunContext& context) {
  if (task.has_classes()) return class_shares(task.classes.size(), targets, rows, context.collective);
  if (!task.loss().fits_residuals) return {ratio_of_sums(*task.objective, targets, rows, context.collective)};
  WeightedValues labels = pooled_labels(targets, rows, context);
  return {task.objective->best_shift(labels)};
}

std::vector<double> scores_for(const Task& task, std::span<const double> constant) {
  if (!task.has_classes()) return {task.objective->base_score(constant[0])};
  std::vector<double> scores;
  for (const double share : constant.last(task.outputs())) scores.push_back(score_of_share(task, share));
  return scores;
}

std::vector<double> best_base_scores(const Task& task, const Targets& targets, std::span<const uint32_t> rows,
                                     const RunContext& context) {
  const std::vector<double> constant = best_constant(task, targets, rows, context);
  return scores_beside_offsets(task, constant, targets, rows, context.collective);
}

std::vector<double> constant_scores(const Task& task, const Targets& targets) {
  std::vector<uint32_t> rows(targets.labels.size());
  std::iota(rows.begin(), rows.end(), 0);
  const std::vector<double> base = scores_beside_offsets(task, task.constant, targets, rows, Collective());
  std::vector<double> scores;
  for (const uint32_t row : rows) {
    for (const double score : base) scores.push_back(score + targets.offset(row));
  }
  return scores;
}

}  // namespace sparseflow
