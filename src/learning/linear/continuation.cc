#include "learning/linear/continuation.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "base/core/text.h"
#include "learning/features/build_matrix.h"
#include "learning/linear/grown_weights.h"
#include "learning/linear/solver.h"
#include "learning/objectives/metrics.h"
#include "learning/objectives/pairwise_loss.h"
#include "learning/training/folds.h"
#include "learning/training/held_out_scores.h"
#include "learning/training/start_model.h"

namespace sparseflow::linear {
namespace {

// What calibrated classes' scores were multiplied by, after each was fitted against the rest.
double softmax_factor_of(const TrainingRecord& record) {
  return record.outcome.contains("softmax_factor") ? record.outcome.at("softmax_factor") : 1;
}

// The loss's mean hessian at the start scores, over the rows and the outputs.
double mean_start_hessian(const Task& task, const Targets& targets, const RowList& rows, const Collective& collective) {
  if (task.is_ranking()) {
    std::vector<double> scores;
    for (const uint32_t row : rows) scores.push_back(targets.start_scores[row] + targets.offset(row));
    std::vector<double> hessians(rows.size());
    PairwiseLoss(targets, rows).write_hessians(scores, hessians, ThreadPool(1));
    const double total_weight = mean_weight(targets, rows, collective) * static_cast<double>(rows.size());
    return std::accumulate(hessians.begin(), hessians.end(), 0.0) / total_weight;
  }
  const size_t outputs = task.outputs();
  const bool is_smooth = task.loss().linear.value().is_smooth;
  std::vector<double> labels(outputs);
  std::vector<double> scores(outputs);
  std::vector<double> terms(outputs);
  double sum = 0;
  for (const uint32_t row : rows) {
    labels[0] = targets.labels[row];
    if (task.has_classes())
      write_class_labels(static_cast<size_t>(labels[0]), outputs == 1 ? 1 : 0, outputs, labels.data());
    for (size_t k = 0; k < outputs; ++k) scores[k] = targets.start_scores[row * outputs + k] + targets.offset(row);
    if (is_smooth) task.objective->hessians(scores, labels, terms);
    for (size_t k = 0; k < outputs; ++k) sum += is_smooth ? terms[k] : std::abs(labels[k] - scores[k]);
  }
  const double mean = collective.total(sum) / static_cast<double>(collective.total(rows.size()) * outputs);
  return is_smooth ? mean : task.objective->initial_hessian(task.constant[0], mean);
}

// One output as a problem of its own, since the solvers take one offset a row.
Targets targets_of_output(const Targets& targets, const Task& task, size_t output) {
  const size_t outputs = task.outputs();
  std::vector<double> labels(targets.labels.begin(), targets.labels.end());
  std::vector<double> offsets(labels.size());
  for (size_t row = 0; row < labels.size(); ++row) {
    if (outputs > 1) labels[row] = labels[row] == static_cast<double>(output) ? 1 : 0;
    offsets[row] = targets.start_scores[row * outputs + output] + targets.offset(row);
  }
  return {.labels = std::move(labels),
          .weights = targets.weights,
          .offsets = std::move(offsets),
          .queries = targets.queries};
}

Task task_of_one_output(Task task) {
  if (task.outputs() == 1) return task;
  task.classes = {"the rest", "the class"};
  task.class_values.clear();
  task.constant = {0.5, 0.5};
  return task;
}

// Fits the change. The solvers have one penalty for all columns, so a column that is to move less is scaled down. The
// intercept is held like any known weight, and so is a last column of ones.
class WeightChange {
 public:
  WeightChange(TrainingSetup& setup, const GrownWeights& grown, bool has_intercept, const LinearOptions& options)
      : context_(setup.context()),
        set_(setup.set()),
        task_(setup.frame().task),
        single_task_(task_of_one_output(task_)),
        options_(options),
        design_(grown.weights->design),
        has_intercept_(has_intercept),
        softmax_factor_(softmax_factor_of(setup.frame().record)),
        matrix_(design_.matrix(set_.examples.features, context_)),
        curvatures_(design_.columns() + 1) {
    const RowList rows = set_.weighted_rows();
    const Targets& targets = set_.examples.targets;
    const double hessian = mean_start_hessian(task_, targets, rows, context_.collective);
    const TrainingRecord& record = setup.frame().record;
    const double hessian_of_earlier_rows = hessian * earlier_rows(record) / static_cast<double>(record.rows);
    for (const uint32_t row : rows) {
      const double factor = hessian_of_earlier_rows * targets.weight(row);
      const SparseRow entries = matrix_.row(row);
      for (size_t i = 0; i < entries.size; ++i) {
        if (!grown.is_new[entries.indices[i]])
          curvatures_[entries.indices[i]] += factor * entries.values[i] * entries.values[i];
      }
      curvatures_.back() += factor;
    }
    context_.collective.sum(curvatures_);
    // Scaling needs some penalty to be relative to.
    constexpr double kMinL2InRows = 1e-3;
    const double min_l2 = kMinL2InRows * hessian * mean_weight(targets, rows, context_.collective);
    l2_ = std::max({options.l2.value(), min_l2, double{FLT_MIN}});
  }

  const SparseMatrix& matrix() const { return matrix_; }

  // `memory` is the share of the earlier rows that count.
  HeldOutScores validate(double memory, const std::vector<Fold>& folds, const StageName& stage) {
    scale_columns(memory);
    const Targets& targets = set_.validation ? set_.validation->targets : set_.examples.targets;
    const SparseMatrix matrix = set_.validation ? scaled(design_.matrix(set_.validation->features, context_)) : scaled_;
    const size_t outputs = task_.outputs();
    HeldOutScores held_out;
    for (size_t fold = 0; fold < folds.size(); ++fold) {
      const RowList& rows = folds[fold].held_out;
      std::vector<double> scores(rows.size() * outputs);
      const auto take_scores = [&](size_t output, Solver& solver, const Certificate&) {
        const std::vector<double> own = solver.scores(matrix, targets_of_output(targets, task_, output), rows);
        for (size_t i = 0; i < rows.size(); ++i) scores[i * outputs + output] = softmax_factor_ * own[i];
      };
      solve_outputs(folds[fold].fitted, stage / fmt::format("memory {} fold {}", memory, fold), take_scores);
      held_out.add(targets, rows, scores);
    }
    return held_out;
  }

  // Fits on all rows, and adds the change to the weights.
  Certificate add_to(LinearWeights& weights, double memory, const StageName& stage) {
    scale_columns(memory);
    const size_t outputs = task_.outputs();
    Certificate total;
    solve_outputs(set_.weighted_rows(), stage, [&](size_t output, Solver& solver, const Certificate& certificate) {
      Buffer<float> change;
      std::vector<double> no_intercept;
      std::move(solver).move_weights_to(change, no_intercept);
      for (size_t column = 0; column < design_.columns(); ++column)
        weights.values[column * outputs + output] += scales_[column] * change[column];
      weights.intercepts[output] += scales_.back() * change[design_.columns()];
      total.objective += certificate.objective;
      total.gap += certificate.gap;
      total.perfect_loss += certificate.perfect_loss;
      total.epochs = std::max(total.epochs, certificate.epochs);
    });
    return total;
  }

 private:
  SparseMatrix scaled(const SparseMatrix& matrix) const {
    return build_matrix(matrix.rows(), scales_.size(), context_, [&](size_t number, RowSink& sink) {
      const SparseRow row = matrix.row(number);
      for (size_t i = 0; i < row.size; ++i) sink.add(row.indices[i], row.values[i] * scales_[row.indices[i]]);
      if (has_intercept_) sink.add(design_.columns(), scales_.back());
    });
  }

  void scale_columns(double memory) {
    scales_.clear();
    for (const double curvature : curvatures_)
      scales_.push_back(static_cast<float>(std::sqrt(l2_ / (l2_ + memory * curvature))));
    scaled_ = scaled(matrix_);
    square_norms_ = square_norms_of(scaled_, context_);
  }

  void solve_outputs(const RowList& rows, const StageName& stage,
                     FunctionRef<void(size_t output, Solver&, const Certificate&)> take) const {
    const double mean_square_norm = checked_mean_square_norm(square_norms_, rows, context_.collective);
    for (size_t output = 0; output < task_.outputs(); ++output) {
      const Targets targets = targets_of_output(set_.examples.targets, task_, output);
      const Problem problem{.context = context_,
                            .matrix = scaled_,
                            .targets = targets,
                            .task = single_task_,
                            .rows = rows,
                            .square_norms = square_norms_,
                            .mean_square_norm = mean_square_norm,
                            .has_intercept = false,
                            .l1 = options_.l1,
                            .perfect_loss = perfect_loss_of(single_task_, targets, rows, context_.collective)};
      Solver solver(problem, options_, {{.first = 0, .count = 1}});
      const Certificate certificate =
          solver.solve(l2_, options_.tolerance, stage / fmt::format("output {}", output), "Training");
      take(output, solver, certificate);
    }
  }

  const RunContext& context_;
  const TrainingSet& set_;
  const Task& task_;
  const Task single_task_;
  const LinearOptions& options_;
  const Design& design_;
  const bool has_intercept_;
  const double softmax_factor_;
  const SparseMatrix matrix_;
  std::vector<double> curvatures_;  // that the earlier rows gave each column, and last the intercept
  double l2_;
  // For one memory.
  std::vector<float> scales_;
  SparseMatrix scaled_;
  Buffer<float> square_norms_;
};

// The earlier rows count in full, unless the new rows are clearly predicted better by forgetting most of them.
double choose_memory(WeightChange& change, TrainingSetup& setup, bool tunes_memory) {
  constexpr size_t kFolds = 3;
  constexpr double kMinGain = 0.01;
  const TrainingSet& set = setup.set();
  const RunContext& context = setup.context();
  if (!tunes_memory && !set.asks_for_validation()) return 1;
  const std::vector<Fold> folds = validation_folds(set, kFolds, /*first_validation_row=*/0, context.collective);
  if (folds.empty()) return 1;

  double best_memory = 1;
  HeldOutScores best = change.validate(best_memory, folds, setup.phase("validation"));
  for (const double memory : {0.1, 0.01, 0.001}) {
    if (!tunes_memory || setup.phase("validation").must_end()) break;
    HeldOutScores scores = change.validate(memory, folds, setup.phase("validation"));
    const bool is_better = scores.loss(set.task, context) < best.loss(set.task, context) * (1 - kMinGain);
    if (!is_better) break;
    best_memory = memory;
    best = std::move(scores);
  }
  std::move(best).record_in(setup.frame(), set, folds, context);
  return best_memory;
}

}  // namespace

LinearModel continue_from(const LinearModel& start, TrainingSetup& setup, const LinearOptions& given) {
  const RunContext& context = setup.context();
  TrainingSet& set = setup.set();
  LinearOptions options = given;
  options.loss = start.loss();
  options.l2 = given.l2.value_or(start.record().outcome.at("l2"));
  check_solver_options(options);

  const GrownWeights grown = grow_weights(start, set, context);
  LinearWeights& weights = *grown.weights;
  const double softmax_factor = softmax_factor_of(start.record());
  if (start.frame().task.is_softmax) {
    set.task.is_softmax = true;
    setup.frame().task.is_softmax = true;
    setup.frame().record.outcome.set("softmax_factor", softmax_factor);
  }
  weights.scale_scores(1 / softmax_factor);
  setup.start_from<LinearModel>(grown.weights);
  setup.begin({{"validation"}, {"fit"}});
  const bool had_intercept = std::ranges::any_of(weights.intercepts, [](double value) { return value != 0; });
  WeightChange change(setup, grown, had_intercept && !options.no_intercept, options);
  set.examples.features = {.rows = set.examples.features.rows};  // frees them, since the matrix takes their place

  const double memory = choose_memory(change, setup, /*tunes_memory=*/!given.l2);
  const Certificate certificate = change.add_to(weights, memory, setup.phase("fit"));
  TrainingRecord& record = setup.frame().record;
  record_certificate(record, certificate, *options.l2, options.tolerance);
  record.outcome.set("earlier_row_weight", memory);
  if (!setup.has_fit_ended_early()) warn_if_not_converged(certificate, options.tolerance, context.monitor);
  weights.scale_scores(softmax_factor);
  weights.spreads = column_spreads(weights, set.schema, change.matrix(), set.weighted_rows(), context);
  return setup.finish<LinearModel>(grown.weights, weights.values.size());
}

}  // namespace sparseflow::linear
