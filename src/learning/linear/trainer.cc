#include "learning/linear/trainer.h"

#include "base/core/text.h"
#include "learning/linear/weights.h"
#include "learning/training/supervised_job.h"
#include "learning/training/wording.h"

namespace sparseflow {
namespace {

const LinearModel& as_linear(const Model& model) { return dynamic_cast<const LinearModel&>(model); }

std::unique_ptr<TrainingJob> make_linear_job() {
  return std::make_unique<SupervisedJob<LinearOptions, LinearModel, train_linear>>(linear_trainer());
}

std::shared_ptr<Model> read_shared_linear_model(ModelReader& file) {
  return std::make_shared<LinearModel>(read_linear_model(file));
}

std::string tagger_outcome_phrase(const TrainingRecord& record) {
  const uint64_t trees = recorded_count(record, "label_trees");
  return fmt::format("l2 = {:g}{}. {}{}. A label is predicted from a probability of {:g}.", record.outcome.at("l2"),
                     how_chosen(record, "l2"), counted(recorded_count(record, "weights"), "weight"),
                     trees > 0 ? " in " + counted(trees, "label tree") : "", record.outcome.at("threshold"));
}

std::string linear_outcome_phrase(const TrainingRecord& record) {
  if (record.outcome.contains("label_trees")) return tagger_outcome_phrase(record);
  if (record.outcome.contains("earlier_row_weight")) {
    return fmt::format("l2 = {:g}, and an earlier row counts as {:g}. Duality gap {:.2g} after {}.",
                       record.outcome.at("l2"), record.outcome.at("earlier_row_weight"),
                       record.outcome.at("duality_gap"), counted(recorded_count(record, "epochs"), "epoch"));
  }
  const char* const solver = recorded_option(record, "solver") == "sdca" ? "SDCA" : "Newton's method";
  return fmt::format("l2 = {:g}{}. Duality gap {:.2g} after {} of {}.", record.outcome.at("l2"),
                     how_chosen(record, "l2"), record.outcome.at("duality_gap"),
                     counted(recorded_count(record, "epochs"), "epoch"), solver);
}

// The curve is the validation loss by l2 if that was searched, and otherwise the duality gap by epoch.
CurveStyle linear_curve_style(const Curve& curve) {
  if (curve.y_name != "duality_gap") return {.is_log_x = true};
  return {.explanation = "A bound on the distance from the best fit.", .is_log_y = true};
}

}  // namespace

Trainer linear_trainer() {
  return {.name = "linear",
          .kind = ModelKind::Linear,
          .summary = "A linear model, for classes, amounts, counts or quantiles",
          .example = "sparseflow train linear reviews.csv --label stars -o reviews.model",
          .is_supervised = true,
          .runs_on_several_processes = true,
          .make_job = make_linear_job,
          .read_model = read_shared_linear_model,
          .model_phrase = [](const Model& model) { return supervised_phrase("Linear model", as_linear(model)); },
          .outcome_phrase = linear_outcome_phrase,
          .integer_outcomes = {"epochs", "earlier_rows", "label_trees", "weights"},
          .boolean_outcomes = {"converged"},
          .importance_phrase = "Importance is how far a column moves the scores.",
          .curve_style = linear_curve_style,
          .coefficients = [](const Model& model) { return as_linear(model).coefficients(); },
          .intercepts = [](const Model& model) { return as_linear(model).intercepts(); }};
}

}  // namespace sparseflow
