#include "learning/linear/label_validator.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/math/losses.h"
#include "learning/linear/label_tree_fitting.h"
#include "learning/training/label_evaluation.h"

namespace sparseflow::linear {
namespace {

// The thresholds that are tried are multiples of one over this.
constexpr int kThresholdSteps = 40;

struct CalibrationPoint {
  double log_odds;
  double label;  // -1 or +1
  double weight;
};

// Newton's method on the log loss. A pull towards no change, as strong as a few rows, keeps the result finite and
// sensible where there are few rows or no mistakes.
Calibration platt_scaling(const std::vector<CalibrationPoint>& points) {
  constexpr int kMaxSteps = 50;
  constexpr double kPull = 2;
  constexpr double kMinSlope = 0.01;
  constexpr double kMinStep = 1e-4;
  const auto loss_of = [&](const Calibration& at) {
    double loss = kPull / 2 * (std::pow(at.slope - 1, 2) + std::pow(at.shift, 2));
    for (const auto [log_odds, label, weight] : points)
      loss += weight * LogisticLoss::primal(at.slope * log_odds + at.shift, label);
    return loss;
  };
  Calibration best;
  double best_loss = loss_of(best);
  for (int step = 0; step < kMaxSteps; ++step) {
    double slope_gradient = kPull * (best.slope - 1);
    double shift_gradient = kPull * best.shift;
    double slope_hessian = kPull;
    double mixed_hessian = 0;
    double shift_hessian = kPull;
    for (const auto [log_odds, label, weight] : points) {
      const double score = best.slope * log_odds + best.shift;
      const double gradient = weight * LogisticLoss::gradient(score, label);
      const double hessian = weight * LogisticLoss::hessian(score, label);
      slope_gradient += gradient * log_odds;
      shift_gradient += gradient;
      slope_hessian += hessian * log_odds * log_odds;
      mixed_hessian += hessian * log_odds;
      shift_hessian += hessian;
    }
    const double determinant = slope_hessian * shift_hessian - mixed_hessian * mixed_hessian;
    double slope_step = (mixed_hessian * shift_gradient - shift_hessian * slope_gradient) / determinant;
    double shift_step = (mixed_hessian * slope_gradient - slope_hessian * shift_gradient) / determinant;
    while (true) {
      if (!(std::abs(slope_step) + std::abs(shift_step) > kMinStep) || std::isinf(slope_step + shift_step)) return best;
      const Calibration next{std::max(kMinSlope, best.slope + slope_step), best.shift + shift_step};
      const double loss = loss_of(next);
      if (loss < best_loss) {
        best = next;
        best_loss = loss;
        break;
      }
      slope_step /= 2;
      shift_step /= 2;
    }
  }
  return best;
}

}  // namespace

HeldOutLabels::HeldOutLabels(const Targets& targets, const RowList& rows, std::vector<Ranking> rankings)
    : targets_(targets), rows_(rows), rankings_(std::move(rankings)), calibration_(fit_calibration()) {
  for (Ranking& ranking : rankings_) {
    for (RankedClass& label : ranking) label.score = calibration_.apply(label.score);
  }
}

Calibration HeldOutLabels::fit_calibration() const {
  // A label that the fitted rows lacked, or a wild row, would otherwise decide the slope.
  constexpr double kMaxLogOdds = 12;
  const double unit = mean_weight(targets_, rows_, Collective());
  std::vector<CalibrationPoint> points;
  for (size_t place = 0; place < rankings_.size() && unit > 0; ++place) {
    for (const auto [label, probability] : rankings_[place]) {
      const double log_odds = std::clamp(log_odds_of(probability), -kMaxLogOdds, kMaxLogOdds);
      points.push_back({log_odds, has(place, label) ? 1.0 : -1.0, weight(place) / unit});
    }
  }
  return platt_scaling(points);
}

double HeldOutLabels::brier_score() const {
  double errors = 0;
  double weights = 0;
  for (size_t place = 0; place < rankings_.size(); ++place) {
    auto error = static_cast<double>(actual(place).size());  // as if all probabilities were 0
    for (const auto [label, probability] : rankings_[place])
      error += probability * (probability - (has(place, label) ? 2 : 0));
    errors += weight(place) * error;
    weights += weight(place);
  }
  return weights > 0 ? errors / weights : 0;
}

double HeldOutLabels::best_threshold(bool always_predicts) const {
  LabelForest forest;
  forest.always_predicts = always_predicts;
  std::map<std::pair<double, int>, double> thresholds;  // by their F1, and their nearness to one half
  for (int step = 1; step < kThresholdSteps; ++step) {
    forest.threshold = step / double{kThresholdSteps};
    LabelTotals totals;
    for (size_t place = 0; place < rankings_.size(); ++place) {
      totals.actual += weight(place) * static_cast<double>(actual(place).size());
      for (const RankedClass& label : forest.likely_part(rankings_[place])) {
        totals.predicted += weight(place);
        if (has(place, label.position)) totals.correct += weight(place);
      }
    }
    thresholds[{f1_of(totals), -std::abs(2 * step - kThresholdSteps)}] = forest.threshold;
  }
  return thresholds.rbegin()->second;
}

void HeldOutLabels::record_in(ModelFrame& frame, const Validation& validation, const LabelForest& forest) const {
  const Training& training = validation.training;
  LabelEvaluator evaluator(frame.task, /*further_cutoff=*/0);
  for (size_t place = 0; place < rankings_.size(); ++place)
    evaluator.add(targets_, rows_[place], rankings_[place], forest.likely_part(rankings_[place]));
  if (training.set.validation) evaluator.report("the validation rows", training.context.monitor);
  frame.held_out = std::make_shared<const Evaluation>(evaluator.evaluation());
  frame.record.validation = frame.held_out->metrics;
  frame.record.constant_validation = frame.held_out->constant_metrics;
  frame.record.validation_method = validation_method(training.set, validation.folds.size(), rankings_.size());
}

LabelValidator::LabelValidator(const Validation& validation, const DesignProblem& data)
    : validation_(validation), data_(data) {
  const Training& training = validation.training;
  for (const Fold& fold : validation.folds) {
    const RowsByLabel& rows = rows_by_label_.emplace_back(data.problem().targets.label_sets, training.task.outputs(),
                                                          fold.fitted, training.context.memory);
    shapes_.push_back(cluster_labels(data.problem().matrix, rows, training.options.seed, training.context));
    held_out_.insert(held_out_.end(), fold.held_out.begin(), fold.held_out.end());
  }
}

HeldOutLabels LabelValidator::rank(Loss loss, double l2, size_t max_trees, const StageName& stage,
                                   std::string_view title) const {
  // Rankings settle long before the duality gap does.
  constexpr double kTolerance = 0.05;
  constexpr size_t kRankedLabels = 10;
  constexpr double kMinProbability = 0.05;
  const Training& training = validation_.training;
  const Problem& whole = data_.problem();
  Task task;
  task.objective = make_objective(loss);
  std::vector<Ranking> rankings(held_out_.size());
  size_t first = 0;
  for (size_t number = 0; number < shapes_.size(); ++number) {
    const Fold& fold = validation_.folds[number];
    LabelForest forest;
    forest.trees = shapes_[number];
    forest.trees.resize(std::min(max_trees, forest.trees.size()));
    const Problem problem{.context = whole.context,
                          .matrix = whole.matrix,
                          .targets = whole.targets,
                          .task = task,
                          .rows = fold.fitted,
                          .square_norms = whole.square_norms,
                          .mean_square_norm = whole.mean_square_norm,
                          .has_intercept = whole.has_intercept,
                          .l1 = whole.l1};
    const double tolerance = std::max(kTolerance, training.options.tolerance);
    fit_label_trees(forest.trees, problem, rows_by_label_[number], training.options,
                    {l2, tolerance, stage / fmt::format("fold {}", number), title});
    training.context.pool.parallel_blocks(fold.held_out.size(), kRankedRowsPerTask, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        Ranking& ranking = rankings[first + i];
        ranking = forest.rank(data_.held_out_matrix().row(fold.held_out[i]), kRankedLabels, kMinProbability);
        if (std::isnan(ranking[0].score)) refuse("a value in the validation rows is too large to predict from");
      }
    });
    first += fold.held_out.size();
  }
  return {validation_.held_out_targets(), held_out_, std::move(rankings)};
}

}  // namespace sparseflow::linear
