#include "learning/linear/l2_search.h"

#include <cmath>
#include <map>

#include "base/core/text.h"
#include "learning/linear/imbalance.h"
#include "learning/objectives/metrics.h"
#include "learning/objectives/pairwise_loss.h"

namespace sparseflow::linear {
namespace {

// The search takes steps of half a power of ten.
constexpr double kStepsPerDecade = 2;

constexpr double kRowsOfCurvature = 10;
// Below this, an imbalance is within the reach of the first walk.
constexpr double kLargeImbalance = 100;

// The labels' typical distance from the best constant: the mean, unless a few wild labels make most of that.
double label_spread(const Problem& problem) {
  constexpr double kMaxMeanPerMedian = 10;
  const Targets& targets = problem.targets;
  const Collective& collective = problem.context.collective;
  std::vector<double> distances;
  double sum = 0;
  for (const uint32_t row : rows_for_imbalance(problem)) {
    distances.push_back(std::abs(targets.labels[row] - targets.offset(row) - problem.task.constant[0]));
    sum += distances.back();
  }
  const double mean = collective.total(sum) / static_cast<double>(collective.total(distances.size()));
  return mean * std::min(1.0, kMaxMeanPerMedian / imbalance_of(std::move(distances), 0.5, collective));
}

// The constant is the prediction at an offset of 0, which may be far from any row's.
double mean_label(const Problem& problem) {
  double label_sum = 0;
  double weight_sum = 0;
  for (const uint32_t row : problem.rows) {
    label_sum += problem.targets.weight(row) * problem.targets.labels[row];
    weight_sum += problem.targets.weight(row);
  }
  label_sum = problem.context.collective.total(label_sum);
  weight_sum = problem.context.collective.total(weight_sum);
  return label_sum / weight_sum;
}

// A penalty well above the curvature that one row gives, which is strong enough to be solved in a few epochs.
double first_l2(const Problem& problem) {
  const double l2 = kRowsOfCurvature * typical_curvature(problem) * problem.mean_square_norm;
  if (!(l2 > 0)) return 1;
  return std::pow(10, std::round(kStepsPerDecade * std::log10(l2)) / kStepsPerDecade);
}

// Tries penalties by their steps from the first: weaker ones while the held-out loss falls, or else stronger ones.
//
// The first penalty suits the largest columns and the heaviest rows. The loss may be flat, or have a minimum, long
// before the penalty lets the others be learned, so there is then a second walk, from a penalty that suits them.
class L2Search {
 public:
  // A walk ends at a step that lowers the loss by a smaller share than `min_gain`.
  L2Search(Validator& validator, const Problem& problem, double first, double min_gain)
      : validator_(validator), problem_(problem), first_l2_(first), min_gain_(min_gain) {}

  void walk_from_first() {
    try_step(0);
    walk_from(0);
  }

  void walk_for_small_terms() {
    const double weights = weight_imbalance(problem_);
    const double imbalance = column_imbalance(problem_) * std::max(weights, hessian_imbalance(problem_));
    if (!(imbalance > kLargeImbalance) || std::isinf(imbalance)) return;
    const auto start = static_cast<int>(-std::round(kStepsPerDecade * std::log10(kRowsOfCurvature * imbalance)));
    if (losses_.begin()->first > start) {
      try_step(start);
      walk_from(start);
    }
    if (weights > kLargeImbalance) prefer_weaker_penalty(start);
  }

  // The vertex of the parabola through the best trial and its neighbours, to the three digits that are shown.
  double best_l2() const {
    double shift = 0;
    if (losses_.contains(best_step_ - 1) && losses_.contains(best_step_ + 1)) {
      const double below = losses_.at(best_step_ - 1) - losses_.at(best_step_);
      const double above = losses_.at(best_step_ + 1) - losses_.at(best_step_);
      if (below >= 0 && above >= 0 && below + above > 0 && std::isfinite(below + above))
        shift = (below - above) / (2 * (below + above));
    }
    return parse_double(fmt::format("{:.3g}", l2_at(best_step_ + shift))).value();
  }

  Curve curve() const {
    Curve curve{.x_name = "l2", .y_name = std::string(loss_metric_name(problem_.task))};
    if (problem_.task.is_ranking()) curve.y_name = "pairwise_loss";
    for (const auto& [step, loss] : losses_) {
      curve.x.push_back(l2_at(step));
      curve.y.push_back(loss);
    }
    return curve;
  }

  Trial take_best_trial() { return std::move(best_trial_); }

 private:
  double l2_at(double step) const { return first_l2_ * std::pow(10, step / kStepsPerDecade); }

  void try_step(int step) {
    Trial trial = validator_.try_l2(l2_at(step));
    const bool is_best = losses_.empty() || trial.loss < losses_.at(best_step_);
    losses_[step] = trial.loss;
    if (!is_best) return;
    best_step_ = step;
    best_trial_ = std::move(trial);
  }

  void walk_from(int start) {
    walk(start, -1);
    if (validator_.is_out_of_time()) return;
    if (!(losses_.at(start - 1) < losses_.at(start))) walk(start, 1);
  }

  void walk(int start, int direction) {
    constexpr int kMaxSteps = 20;
    // Where classes can be told apart without fail, the log loss falls by a large share at every step.
    const double least_gain = problem_.task.has_probabilities() && problem_.task.outputs() > 1 ? 2e-4 : 0;
    for (int distance = 1; distance <= kMaxSteps; ++distance) {
      const int step = start + direction * distance;
      if (losses_.contains(step) || validator_.is_out_of_time()) return;
      try_step(step);
      const double previous = losses_.at(step - direction);
      if (!(losses_.at(step) < previous - std::max(min_gain_ * std::abs(previous), least_gain))) return;
    }
  }

  // Light rows hardly count in the held-out loss, so they get the weakest penalty, down to `min_step`, that costs the
  // heavy rows next to nothing.
  void prefer_weaker_penalty(int min_step) {
    constexpr double kMaxRelativeCost = 0.01;
    const double max_loss = losses_.at(best_step_) * (1 + kMaxRelativeCost);
    for (const auto& [step, loss] : losses_) {
      if (step < min_step || !(loss <= max_loss)) continue;
      if (step >= best_step_) return;
      best_step_ = step;
      best_trial_ = validator_.try_l2(l2_at(step));
      return;
    }
  }

  Validator& validator_;
  const Problem& problem_;
  const double first_l2_;
  const double min_gain_;
  std::map<int, double> losses_;  // by step
  int best_step_ = 0;
  Trial best_trial_;
};

}  // namespace

double typical_curvature(const Problem& problem) {
  // A pair of equal scores gives each of its rows a quarter of its weight.
  if (problem.task.is_ranking())
    return PairwiseLoss(problem.targets, problem.rows).total_weight() / 2 / static_cast<double>(problem.rows.size());
  const double weight = mean_weight(problem.targets, problem.rows, problem.context.collective);
  const double spread = problem.task.loss().fits_residuals ? label_spread(problem) : 0;
  return weight * problem.objective().initial_hessian(mean_label(problem), spread);
}

Tuning search_l2(const Validation& validation, const DesignProblem& data, std::optional<double> near,
                 const StageName& stage) {
  // For less, another trial is not worth its time. Far from the best penalty, the loss may be flat for a while.
  const double min_gain = near ? 3e-3 : 2e-4;
  Validator validator(validation, data, stage);
  L2Search search(validator, data.problem(), near ? *near : first_l2(data.problem()), min_gain);
  search.walk_from_first();
  if (!near && !validator.is_out_of_time()) search.walk_for_small_terms();
  validator.finish();
  return {.l2 = search.best_l2(), .trial = search.take_best_trial(), .curve = search.curve()};
}

Tuning try_l2(const Validation& validation, const DesignProblem& data, double l2, const StageName& stage) {
  Validator validator(validation, data, stage);
  Trial trial = validator.try_l2(l2);
  validator.finish();
  return {.l2 = l2, .trial = std::move(trial)};
}

}  // namespace sparseflow::linear
