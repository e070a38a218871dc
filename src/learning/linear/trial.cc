#include "learning/linear/trial.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "learning/linear/row_sums.h"
#include "learning/objectives/metrics.h"
#include "learning/objectives/pairwise_loss.h"

namespace sparseflow::linear {
namespace {

// Newton's method on the log loss, which is convex in the factor. As in Platt scaling, each label is taken to be wrong
// with a chance of one in the rows, so that the factor stays finite where no held-out row is misjudged.
double best_softmax_factor(const HeldOutScores& held_out, size_t classes, const RunContext& context) {
  constexpr int kMaxSteps = 20;
  constexpr double kMinFactor = 0.25;
  constexpr double kMaxFactor = 32;
  constexpr double kMinRelativeStep = 3e-3;
  const Targets targets = held_out.targets();
  const size_t rows = targets.labels.size();
  const double doubt = 1 / static_cast<double>(context.collective.total(rows) + 2);
  double factor = 1;
  const auto add_derivatives = [&](size_t row, double* sums) {
    const std::span<const double> scores = held_out.scores().subspan(row * classes, classes);
    const double top = std::ranges::max(scores);
    double total = 0;
    double first_moment = 0;
    double second_moment = 0;
    double sum = 0;
    for (const double score : scores) {
      const double distance = score - top;
      const double odds = std::exp(factor * distance);
      total += odds;
      first_moment += odds * distance;
      second_moment += odds * distance * distance;
      sum += distance;
    }
    const double own = scores[static_cast<size_t>(targets.labels[row])] - top;
    const double wanted = (1 - doubt) * own + doubt * sum / static_cast<double>(classes);
    const double expected = first_moment / total;
    sums[0] += targets.weight(row) * (expected - wanted);
    sums[1] += targets.weight(row) * (second_moment / total - expected * expected);
  };
  for (int step = 0; step < kMaxSteps; ++step) {
    const std::vector<double> derivatives = sum_over_rows(rows, 2, context, add_derivatives);
    if (!(derivatives[1] > 0)) break;
    const double previous = factor;
    factor = std::clamp(factor - derivatives[0] / derivatives[1], std::max(kMinFactor, factor / 2),
                        std::min(kMaxFactor, factor * 2));
    if (std::abs(factor - previous) < kMinRelativeStep * factor) break;
  }
  return factor;
}

std::vector<double> losses_of_rows(const HeldOutScores& held_out, const Task& task) {
  const Targets targets = held_out.targets();
  const size_t outputs = task.outputs();
  std::vector<double> losses(targets.labels.size());
  for (size_t row = 0; row < losses.size(); ++row) {
    if (targets.weight(row) == 0) continue;
    const std::span<const double> scores = held_out.scores().subspan(row * outputs, outputs);
    losses[row] = targets.weight(row) * metric_of_row(task, targets.labels[row], scores);
  }
  return losses;
}

// NDCG moves in jumps, and would choose among settings by luck more often than the smooth loss does.
Trial trial_of_ranker(HeldOutScores scores, const RunContext& context) {
  Trial trial{.held_out = std::move(scores)};
  const Targets targets = trial.held_out.targets();
  RowList rows;
  for (uint32_t row = 0; row < targets.labels.size(); ++row) {
    if (targets.weight(row) > 0) rows.push_back(row);
  }
  std::vector<double> own_scores;
  for (const uint32_t row : rows) own_scores.push_back(trial.held_out.scores()[row]);
  const PairwiseLoss pairs(targets, rows);
  trial.row_losses = pairs.losses(own_scores, context.pool);
  trial.loss = std::accumulate(trial.row_losses.begin(), trial.row_losses.end(), 0.0) / pairs.total_weight();
  return trial;
}

}  // namespace

Trial Trial::of(HeldOutScores scores, const Task& task, bool calibrates, const RunContext& context) {
  if (task.is_ranking()) return trial_of_ranker(std::move(scores), context);
  Trial trial{.held_out = std::move(scores)};
  trial.loss = trial.held_out.loss(task, context);
  Task judged_task = task;
  if (calibrates) {
    judged_task.is_softmax = true;
    const double factor = best_softmax_factor(trial.held_out, task.outputs(), context);
    HeldOutScores scaled = trial.held_out;
    for (double& score : scaled.scores()) score *= factor;
    const double loss = scaled.loss(judged_task, context);
    if (loss < trial.loss) trial = {.held_out = std::move(scaled), .softmax_factor = factor, .loss = loss};
    judged_task.is_softmax = trial.softmax_factor.has_value();
  }
  trial.row_losses = losses_of_rows(trial.held_out, judged_task);
  return trial;
}

bool Trial::beats(const Trial& other, double standard_errors, const Collective& collective) const {
  constexpr double kMinRelativeGain = 1e-3;
  // In units of the other's sum, so that the squares cannot overflow.
  const double unit = collective.total(std::accumulate(other.row_losses.begin(), other.row_losses.end(), 0.0));
  std::array<double, 2> sums = {};
  for (size_t row = 0; row < row_losses.size(); ++row) {
    const double gain = (other.row_losses[row] - row_losses[row]) / unit;
    sums[0] += gain;
    sums[1] += gain * gain;
  }
  collective.sum(sums);
  const auto [gain, squares] = sums;
  const auto rows = static_cast<double>(collective.total(row_losses.size()));
  const double standard_error = std::sqrt(std::max(0.0, squares - gain * gain / rows));
  return gain > kMinRelativeGain && gain > standard_errors * standard_error;
}

}  // namespace sparseflow::linear
