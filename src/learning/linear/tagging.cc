// Validation chooses the loss and l2 with one tree, and then the calibration and the threshold with them all. The final
// fit is on all rows.

#include "learning/linear/tagging.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/core/text.h"
#include "learning/linear/label_tree_fitting.h"
#include "learning/linear/label_validator.h"
#include "learning/linear/row_sums.h"

namespace sparseflow::linear {
namespace {

struct LabelTuning {
  Loss loss;
  double l2;
  double brier_score = 0;
  Curve curve;
};

double rounded_l2(double l2) { return parse_double(fmt::format("{:.3g}", l2)).value(); }

// What suits most text.
LabelTuning usual_label_tuning(Loss loss, const Problem& problem, const LinearOptions& options) {
  const double for_unit_rows = loss == Loss::Logistic ? 0.03 : 0.3;
  const double weight = mean_weight(problem.targets, problem.rows, problem.context.collective);
  const double l2 = for_unit_rows * weight * problem.mean_square_norm;
  return {.loss = loss, .l2 = options.l2.value_or(l2 > 0 ? rounded_l2(l2) : 1)};
}

// Walks from the first l2 by up to `max_steps` of half a power of ten, for as long as the held-out score improves.
LabelTuning search_label_l2(const LabelValidator& validator, LabelTuning first, int max_steps, const StageName& stage) {
  constexpr double kMinGain = 2e-3;
  const auto l2_at = [&](int step) { return step == 0 ? first.l2 : rounded_l2(first.l2 * std::pow(10, step / 2.0)); };
  std::map<int, double> scores;
  const auto try_step = [&](int step) {
    const StageName name = stage / fmt::format("step {}", step);
    double& score = scores[step];
    Stage trial(name, [&](Snapshot& state) { state(score); });
    if (trial.was_restored()) return score;
    const std::string title = fmt::format("Trying l2 = {:.3g}", l2_at(step));
    score = validator.rank(first.loss, l2_at(step), /*max_trees=*/1, name, title).brier_score();
    trial.keep(static_cast<int>(scores.size()));
    return score;
  };
  int best = 0;
  try_step(best);
  for (const int direction : {-1, 1}) {
    while (std::abs(best) < max_steps && !scores.contains(best + direction) && !stage.must_end()) {
      if (!(try_step(best + direction) < scores.at(best) * (1 - kMinGain))) break;
      best += direction;
    }
  }
  LabelTuning tuning{.loss = first.loss, .l2 = l2_at(best), .brier_score = scores.at(best)};
  if (max_steps == 0) return tuning;
  tuning.curve = {.x_name = "l2", .y_name = "brier_score"};
  for (const auto& [step, score] : scores) {
    tuning.curve.x.push_back(l2_at(step));
    tuning.curve.y.push_back(score);
  }
  return tuning;
}

// In a label tree the smooth hinge loss ranks better, and in half the time. For few labels it depends on the data.
std::vector<Loss> losses_to_try(const Training& training) {
  // A classifier in Python always names a loss, so that whole numbers are classes.
  const TrainingSource& source = training.set.source;
  const auto is_loss = [](const auto& keyword) { return keyword.first == "loss"; };
  const bool is_given =
      source.is_from_python ? std::ranges::any_of(source.keywords, is_loss) : training.options.loss != Loss::Auto;
  if (is_given) return {training.task.loss().id};
  if (needs_label_trees(training.task.outputs())) return {Loss::SmoothHinge};
  return {Loss::Logistic, Loss::SmoothHinge};
}

LabelTuning tune_labels(const LabelValidator& validator, const std::vector<Loss>& losses, const Problem& problem,
                        const LinearOptions& options, const StageName& stage) {
  constexpr int kMaxSteps = 12;
  if (options.l2 && losses.size() == 1) return usual_label_tuning(losses[0], problem, options);
  std::optional<LabelTuning> best;
  for (const Loss loss : losses) {
    if (best && stage.must_end()) break;
    LabelTuning tuning = search_label_l2(validator, usual_label_tuning(loss, problem, options),
                                         options.l2 ? 0 : kMaxSteps, stage / loss_name(loss));
    if (!best || tuning.brier_score < best->brier_score) best = std::move(tuning);
  }
  return std::move(*best);
}

void warn_if_labels_are_not_learned(const TrainingRecord& record, Monitor& monitor) {
  const auto gains = [&](std::string_view metric) {
    return !record.validation.contains(metric) || record.validation.at(metric) > record.constant_validation.at(metric);
  };
  if (gains("precision_at_1") || gains("micro_f1")) return;
  monitor.warn(
      "on the held-out rows, the model does no better than giving each row the commonest labels. Check that the "
      "columns tell of the labels, and that there are enough rows of each");
}

// It says whether every row has a label.
bool check_label_counts(const Training& training, const RowsByLabel& rows_by_label) {
  Monitor& monitor = training.context.monitor;
  const LabelSets& sets = training.set.examples.targets.label_sets;
  const size_t unlabelled = std::ranges::count_if(training.rows, [&](uint32_t row) { return sets.of(row).empty(); });
  if (unlabelled == training.rows.size()) refuse("no row that has a weight has a label");
  if (unlabelled > 0) {
    monitor.note(
        fmt::format("{} no label, and the model learns that such rows have none. If their labels are only "
                    "unknown, pass --skip-unlabelled",
                    counted(unlabelled, "row has", "rows have")));
  }
  size_t single = 0;
  for (size_t label = 0; label < rows_by_label.labels(); ++label) single += rows_by_label.of(label).size() == 1 ? 1 : 0;
  if (single > 0) {
    monitor.note(fmt::format("{} in only one row, so only a row much like that one can get such a label",
                             counted(single, "label is", "labels are")));
  }
  return unlabelled == 0;
}

// For a table: the absolute weights of each column's terms, each times the term's mean absolute value.
std::vector<double> label_spreads(const LinearWeights& weights, const Schema& schema, const Problem& problem) {
  constexpr size_t kSampledRows = 5000;
  if (schema.is_sparse) return {};
  const std::vector<double> totals = weights.forest->column_totals(weights.design.columns());
  const std::vector<std::array<uint32_t, 2>> sources = weights.design.sources(schema);
  std::vector<double> spreads(schema.columns().size());
  for (const uint32_t number : sampled_rows(problem.rows, kSampledRows, problem.context.collective)) {
    const SparseRow row = problem.matrix.row(number);
    for (size_t i = 0; i < row.size; ++i) {
      for (const uint32_t source : sources[row.indices[i]])
        spreads[source] += totals[row.indices[i]] * std::abs(row.values[i]);
    }
  }
  return spreads;
}

}  // namespace

LinearModel fit_tagger(TrainingSetup& setup, const LinearOptions& options) {
  const RunContext& context = setup.context();
  TrainingSet& set = setup.set();
  ModelFrame& frame = setup.frame();
  const RowList rows = set.weighted_rows();
  const Training training{.set = set, .task = frame.task, .rows = rows, .options = options, .context = context};
  const RowsByLabel rows_by_label(set.examples.targets.label_sets, frame.task.outputs(), rows, context.memory);
  LabelForest forest;
  forest.always_predicts = check_label_counts(training, rows_by_label);

  if (options.l2 == 0)
    refuse_usage("--l2 must be above 0 with several labels a row, since a rare label has no best fit");
  const Validation validation(training);
  const auto weights = std::make_shared<LinearWeights>(
      LinearWeights{.design = Design(set.schema, set.examples.features, rows, options, context)});
  const DesignProblem designed(training, weights->design);
  set.examples.features = {.rows = set.examples.features.rows};  // frees them, since the matrix takes their place
  setup.begin({{"validation"}, {"fit"}});
  const Problem& problem = designed.problem();
  const std::vector<Loss> losses = losses_to_try(training);
  LabelTuning tuning = usual_label_tuning(losses[0], problem, options);
  if (validation.folds.empty()) {
    context.monitor.note("there are too few rows for validation, so the settings are the usual ones");
  } else {
    const StageName stage = setup.phase("validation");
    const LabelValidator validator(validation, designed);
    tuning = tune_labels(validator, losses, problem, options, stage);
    const HeldOutLabels held_out = validator.rank(tuning.loss, tuning.l2, SIZE_MAX, stage / "all trees", "Validating");
    forest.calibration = held_out.calibration();
    forest.threshold = held_out.best_threshold(forest.always_predicts);
    held_out.record_in(frame, validation, forest);
    frame.record.curve = tuning.curve;
    warn_if_labels_are_not_learned(frame.record, context.monitor);
  }

  frame.task.objective = make_objective(tuning.loss);  // the problem refers to this task
  const bool has_trees = needs_label_trees(frame.task.outputs());
  // A closer fit would be lost with the weights that a tree leaves out.
  constexpr double kLoosenessOfTrees = 30;
  const double tolerance = options.tolerance * (has_trees ? kLoosenessOfTrees : 1);
  forest.trees = cluster_labels(problem.matrix, rows_by_label, options.seed, context);
  const Certificate certificate = fit_label_trees(forest.trees, problem, rows_by_label, options,
                                                  {tuning.l2, tolerance, setup.phase("fit"), "Training"});
  record_certificate(frame.record, certificate, tuning.l2, tolerance);
  if (!setup.has_fit_ended_early()) warn_if_not_converged(certificate, tolerance, context.monitor);
  frame.record.outcome.set("threshold", forest.threshold);
  frame.record.outcome.set("label_trees", has_trees ? static_cast<double>(forest.trees.size()) : 0);
  frame.record.outcome.set("weights", static_cast<double>(forest.weight_count()));
  weights->forest = std::move(forest);
  weights->spreads = label_spreads(*weights, set.schema, problem);
  return setup.finish<LinearModel>(weights);
}

}  // namespace sparseflow::linear
