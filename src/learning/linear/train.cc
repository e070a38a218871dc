// Trains a linear model: chooses its terms and l2, fits on all rows, and records how that went.

#include <numeric>

#include "base/core/text.h"
#include "learning/linear/batches.h"
#include "learning/linear/continuation.h"
#include "learning/linear/tagging.h"
#include "learning/linear/term_search.h"
#include "learning/linear/trainer.h"
#include "learning/linear/weights.h"
#include "learning/training/setup.h"
#include "learning/training/start_model.h"

namespace sparseflow {
namespace {

void note_fill_values(const Design& design, const Schema& schema, Monitor& monitor) {
  for (size_t feature = 0; feature < design.numbers.size(); ++feature) {
    for (const FillValue& fill : design.numbers[feature].fills) {
      monitor.note(fmt::format("in column {}, {} is far from all other values, so it gets a weight of its own",
                               quote(schema.name_of(schema.number_sources()[feature])), fill.value));
    }
  }
}

void note_chosen_terms(const linear::ChosenTerms& chosen, const Schema& schema, Monitor& monitor) {
  if (chosen.log_objective) {
    monitor.note(
        "the label is skewed, and validation found a lower RMSE with the poisson loss, whose terms multiply. For terms "
        "that add up to the prediction, pass --loss squared");
  }
  const Design& design = chosen.design;
  for (size_t feature = 0; feature < design.numbers.size(); ++feature) {
    const size_t levels = design.numbers[feature].levels.size();
    if (levels == 0) continue;
    monitor.note(
        fmt::format("validation found that column {} does better as categories, so each of its {} gets a weight",
                    quote(schema.name_of(schema.number_sources()[feature])), counted(levels, "whole number")));
  }
}

// Earlier revisions had other trials, and fitted many classes at once. Revision 1 also had another design for a table
// with fill values, rows of weight 0, no intercept, or so many rows that bins are found from a sample.
std::vector<Phase> phases_for(const TrainingSet& set, const Design& design, size_t weighted_rows,
                              const LinearOptions& options, const Collective& collective) {
  const bool has_fills = std::ranges::any_of(design.numbers, [](const auto& number) { return !number.fills.empty(); });
  const bool has_weightless_rows = collective.any(weighted_rows < set.examples.features.rows);
  const bool is_sampled = collective.total(weighted_rows) >= Design::kMaxRowsForEdges;
  const bool has_other_design =
      !design.numbers.empty() && (has_fills || has_weightless_rows || options.no_intercept || is_sampled);
  const uint32_t fit_revision = has_other_design ? 2 : 1;
  return {{"validation", 3}, {"fit", linear::has_many_classes(set.task) ? 3 : fit_revision}};
}

Design first_design(const linear::Training& training, bool searches_terms) {
  LinearOptions options = training.options;
  if (searches_terms) options.bins = 0;
  return {training.set.schema, training.set.examples.features, training.rows, options, training.context};
}

// For a design that is fixed.
linear::Tuning tune_l2(linear::Validation& validation, const linear::DesignProblem& data, const StageName& stage) {
  const std::optional<double> given_l2 = validation.training.options.l2;
  const bool has_many_classes = linear::has_many_classes(validation.training.task);
  linear::Tuning tuning{.l2 = given_l2.value_or(0)};
  if (!given_l2) {
    tuning = linear::search_l2(validation, data, std::nullopt, stage / "l2");
  } else if (!has_many_classes) {
    tuning = linear::try_l2(validation, data, tuning.l2, stage / "l2");
  }
  if (has_many_classes) tuning.trial = linear::try_all_classes(validation, data, tuning.l2, stage / "all classes");
  return tuning;
}

double l2_without_validation(const linear::Training& training) {
  if (training.options.l2) return *training.options.l2;
  const double l2 = mean_weight(training.set.examples.targets, training.rows, training.context.collective);
  training.context.monitor.note(fmt::format("there are too few {} to choose --l2 by validation, so it is {:.3g}",
                                            training.task.is_ranking() ? "queries" : "rows", l2));
  return l2;
}

void record_validation(ModelFrame& frame, const linear::Validation& validation, linear::Tuning& tuning) {
  const linear::Training& training = validation.training;
  frame.task.is_softmax = tuning.trial.softmax_factor.has_value();
  if (frame.task.is_softmax) frame.record.outcome.set("softmax_factor", *tuning.trial.softmax_factor);
  std::move(tuning.trial.held_out).record_in(frame, training.set, validation.folds, training.context);
  frame.record.curve = std::move(tuning.curve);
}

void record_outcome(TrainingRecord& record, const linear::Solution& solution, double l2, double tolerance) {
  linear::record_certificate(record, solution.certificate, l2, tolerance);
  for (auto& [name, value] : record.options) {
    if (name == "solver") value = solution.uses_newton ? "newton" : "sdca";
  }
  // Without a search for l2, the learning curve is that of the gap.
  if (record.curve.x.empty()) {
    std::vector<double> epochs(solution.gaps.size());
    std::iota(epochs.begin(), epochs.end(), 1);
    record.curve = {.x_name = "epoch", .y_name = "duality_gap", .x = std::move(epochs), .y = solution.gaps};
  }
}

LinearModel fit_linear(TrainingSetup& setup, const LinearOptions& options) {
  const RunContext& context = setup.context();
  TrainingSet& set = setup.set();
  ModelFrame& frame = setup.frame();

  const RowList rows = set.weighted_rows();
  const linear::Training training{.set = set, .task = frame.task, .rows = rows, .options = options, .context = context};
  std::optional<linear::Validation> validation;
  if (!options.l2 || set.asks_for_validation()) validation.emplace(training);
  if (validation && validation->folds.empty()) validation.reset();
  const bool searches_terms = validation && linear::can_search_terms(training);

  const auto weights = std::make_shared<LinearWeights>(LinearWeights{.design = first_design(training, searches_terms)});
  Design& design = weights->design;
  note_fill_values(design, set.schema, context.monitor);
  setup.begin(phases_for(set, design, rows.size(), options, context.collective));
  linear::Tuning tuning;
  bool has_log_link = false;
  if (searches_terms) {
    linear::ChosenTerms chosen = linear::search_terms(design, *validation, setup.phase("validation"));
    note_chosen_terms(chosen, set.schema, context.monitor);
    design = std::move(chosen.design);
    tuning = std::move(chosen.tuning);
    has_log_link = chosen.log_objective != nullptr;
    if (has_log_link) frame.task.objective = chosen.log_objective;
  }
  const linear::DesignProblem designed(training, design);
  set.examples.features = {.rows = set.examples.features.rows};  // frees them, since the matrix takes their place
  if (validation) {
    if (!searches_terms) tuning = tune_l2(*validation, designed, setup.phase("validation"));
    record_validation(frame, *validation, tuning);
  } else {
    tuning.l2 = l2_without_validation(training);
  }

  linear::Solution solution = linear::fit_all_outputs(designed.problem(), options,
                                                      {tuning.l2, options.tolerance, setup.phase("fit"), "Training"});
  // A solver that stops early, short of the tightened tolerance, has found that no step lowers the objective.
  const bool has_used_all_epochs = solution.certificate.epochs >= options.max_epochs;
  const double tolerance = has_used_all_epochs ? solution.tightened_tolerance : options.tolerance;
  record_outcome(frame.record, solution, tuning.l2, tolerance);
  if (!setup.has_fit_ended_early()) linear::warn_if_not_converged(solution.certificate, tolerance, context.monitor);
  weights->values = std::move(solution.weights);
  weights->intercepts = std::move(solution.intercepts);
  if (tuning.trial.softmax_factor) weights->scale_scores(*tuning.trial.softmax_factor);
  weights->spreads = column_spreads(*weights, set.schema, designed.problem().matrix, rows, context);
  design.take_heights(weights->values, weights->outputs());
  // The exponential of a line would make a wild prediction of one value far outside the range of training.
  if (has_log_link) design.move_lines_into_ramps(weights->values, weights->outputs());
  return setup.finish<LinearModel>(weights, weights->values.size());
}

}  // namespace

LinearModel train_linear(Dataset data, const LinearOptions& given, const RunContext& caller) {
  LinearOptions options = given;
  check_options(options);
  if (options.custom_loss) refuse_usage("only trees can fit a custom loss: a linear solver needs the loss's dual too");
  load_start_model(options, linear_trainer());
  linear::check_solver_options(options);
  const auto validate = [&](TrainingSetup& trial) {
    LinearOptions with_fixed_loss = options;  // so that all trials have one metric
    with_fixed_loss.loss = trial.frame().task.loss().id;
    fit_linear(trial, with_fixed_loss);
  };
  const TrainerNeeds needs{.missing_sparse_values = TrainingSet::MissingValues::Refused,
                           .takes_several_labels = true,
                           .tunes_settings = !options.l2,
                           .validate = validate,
                           .kept_columns = options.cross};
  TrainingSetup setup(std::move(data), options, recorded_options(options), needs, caller);
  if (setup.frame().task.is_multi_label) return linear::fit_tagger(setup, options);
  const auto* const start = dynamic_cast<const LinearModel*>(options.start_model.get());
  return start != nullptr ? linear::continue_from(*start, setup, options) : fit_linear(setup, options);
}

LinearModel train_linear(Dataset data, const LinearOptions& options, Monitor& monitor) {
  return train_linear(std::move(data), options, RunContext{.monitor = monitor});
}

}  // namespace sparseflow
