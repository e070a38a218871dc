#include "learning/linear/term_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "learning/linear/added_terms.h"
#include "learning/linear/batches.h"

namespace sparseflow::linear {
namespace {

// Some of several candidates look better by chance, and a simpler model is easier to read.
constexpr double kStandardErrorsToKeep = 1.6;

class TermSearch {
 public:
  TermSearch(Design design, const Validation& validation, StageName stage)
      : design_(std::move(design)), validation_(validation), training_(validation.training), stage_(std::move(stage)) {}

  void begin() {
    tune_first_design();
    try_ramps();
  }

  const Trial& best_trial() const { return best_.trial; }

  ChosenTerms finish() && {
    try_cell_terms();
    // Ramps are tried under one l2.
    if (best_.curve.x.empty() && !stage_.must_end())
      best_ = search_l2(validation_, DesignProblem(training_, design_), best_.l2, stage_ / "l2");
    return {.design = std::move(design_), .tuning = std::move(best_)};
  }

 private:
  void tune_first_design() {
    const DesignProblem data(training_, design_);
    curvature_ = typical_curvature(data.problem());
    best_ = search_l2(validation_, data, std::nullopt, stage_ / "lines");
  }

  void keep_if_better(Design design, Tuning tuning) {
    if (!tuning.trial.beats(best_.trial, kStandardErrorsToKeep, training_.context.collective)) return;
    design_ = std::move(design);
    best_ = std::move(tuning);
  }

  // The penalty is in typical rows' curvature.
  void set_ramp_penalty(Design& design, double penalty) const {
    for (Design::Number& number : design.numbers)
      number.ramp_height = static_cast<float>(std::sqrt(best_.l2 / (penalty * curvature_)));
  }

  Tuning try_ramp_penalty(Design& design, double penalty) const {
    set_ramp_penalty(design, penalty);
    const StageName name = stage_ / fmt::format("ramps {}", penalty);
    return try_l2(validation_, DesignProblem(training_, design), best_.l2, name);
  }

  // All ramps share one penalty, which is lowered while that helps.
  void try_ramps() {
    constexpr std::array kPenalties = {150.0, 25.0, 4.0, 0.6, 0.1};
    Design design = design_;
    if (!add_ramps(design, training_)) return;
    if (stage_.must_end()) {
      // There is no time to try them, but under this penalty they often help much and seldom hurt.
      set_ramp_penalty(design, kPenalties[1]);
      design_ = std::move(design);
      return;
    }
    Design best_design = design;
    Tuning best = try_ramp_penalty(best_design, kPenalties[0]);
    for (const double penalty : std::span(kPenalties).subspan(1)) {
      if (stage_.must_end()) break;
      Tuning tuning = try_ramp_penalty(design, penalty);
      if (!tuning.trial.beats(best.trial, 0, training_.context.collective)) break;
      best = std::move(tuning);
      best_design = design;
    }
    keep_if_better(std::move(best_design), std::move(best));
  }

  void try_cell_terms() {
    if (training_.task.is_ranking()) return;  // they are found from the residuals of single rows
    Design design = design_;
    if (stage_.must_end() || !add_cell_terms(design, validation_, best_, curvature_)) return;
    Tuning tuning = search_l2(validation_, DesignProblem(training_, design), best_.l2, stage_ / "cells");
    keep_if_better(std::move(design), std::move(tuning));
  }

  Design design_;
  const Validation& validation_;
  const Training& training_;
  const StageName stage_;
  double curvature_ = 0;
  Tuning best_;
};

// Whether the labels are all positive, with a long upper tail.
bool is_skewed(const Training& training) {
  constexpr double kMinSkewness = 1;
  const Collective& collective = training.context.collective;
  const auto has_other_label = [](const Examples& examples) {
    return std::ranges::any_of(examples.targets.labels, [](double label) { return !(label > 0); });
  };
  const TrainingSet& set = training.set;
  if (collective.any(has_other_label(set.examples) || (set.validation && has_other_label(*set.validation))))
    return false;
  std::array<double, 3> sums = {};
  for (const uint32_t row : training.rows) {
    const double weight = set.examples.targets.weight(row);
    const double distance = set.examples.targets.labels[row] / training.task.constant[0] - 1;
    sums[0] += weight;
    sums[1] += weight * distance * distance;
    sums[2] += weight * distance * distance * distance;
  }
  collective.sum(sums);
  const auto [weight, squares, cubes] = sums;
  return cubes / weight > kMinSkewness * std::pow(squares / weight, 1.5);
}

// Begins the search again with the Poisson loss, whose exponential is a mean too, and finishes it if its squared errors
// are lower than the rival's.
std::optional<ChosenTerms> try_log_link(const Design& design, const Validation& validation, const Trial& rival,
                                        const StageName& stage) {
  const Training& training = validation.training;
  Task task = training.task;
  task.objective = make_objective(Loss::Poisson);
  const Training log_training{training.set, task, training.rows, training.options, training.context};
  Validation log_validation(log_training);
  log_validation.sample = validation.sample;
  TermSearch search(design, log_validation, stage);
  search.begin();

  HeldOutScores predictions = search.best_trial().held_out;
  for (double& score : predictions.scores()) score = inverse_link(Link::Log, score);
  const Trial trial = Trial::of(std::move(predictions), training.task, /*calibrates=*/false, training.context);
  if (!trial.beats(rival, kStandardErrorsToKeep, training.context.collective)) return std::nullopt;
  ChosenTerms chosen = std::move(search).finish();
  add_knots_at_ends(chosen.design, training);
  chosen.log_objective = task.objective;
  return chosen;
}

}  // namespace

bool can_search_terms(const Training& training) {
  const LinearOptions& options = training.options;
  const Features& features = training.set.examples.features;
  if (options.l2 || options.bins < 2 || options.no_intercept || has_many_classes(training.task)) return false;
  return !features.numbers.empty() || features.categories.size() > 1;
}

ChosenTerms search_terms(const Design& design, Validation& validation, const StageName& stage) {
  const Training& training = validation.training;
  validation.sample = rows_to_screen(validation);
  TermSearch search(design, validation, stage);
  search.begin();
  const bool may_change_loss =
      training.options.loss == Loss::Auto && !training.task.has_classes() && training.set.schema.offset.empty();
  if (may_change_loss && !stage.must_end() && is_skewed(training)) {
    std::optional<ChosenTerms> chosen = try_log_link(design, validation, search.best_trial(), stage / "log link");
    if (chosen) return std::move(*chosen);
  }
  return std::move(search).finish();
}

}  // namespace sparseflow::linear
