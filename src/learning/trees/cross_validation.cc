// One trial: boosting on every fold, measuring the held-out loss every few rounds, and stopping early.

#include "learning/trees/cross_validation.h"

#include <algorithm>
#include <cmath>

#include "base/execution/run_context.h"
#include "learning/objectives/custom_loss.h"
#include "learning/objectives/loss_table.h"
#include "learning/objectives/metrics.h"
#include "learning/objectives/queries.h"

namespace sparseflow::trees {
namespace {

// The loss must fall by this share to count as lower.
constexpr double kMinImprovement = 1e-4;

// Measuring the loss costs time too, so it is not done at every round.
int rounds_between_checks(const Settings& settings, bool stops_early) {
  if (!stops_early) {
    constexpr int kCurvePoints = 50;  // the checks are then only for the report's curve
    return (settings.rounds + kCurvePoints - 1) / kCurvePoints;
  }
  // Slower learning changes the loss less in a round. Between two checks, the learning rates add up to about this.
  constexpr double kLearningBetweenChecks = 0.3;
  constexpr int kMaxRounds = 10;
  return std::clamp(static_cast<int>(kLearningBetweenChecks / settings.rules.learning_rate), 1, kMaxRounds);
}

// How many rounds past the best one to go before stopping. It grows with the rounds, since the curve flattens.
int patience(int best_round, int check_interval) {
  constexpr int kChecks = 12;
  constexpr int kRoundsPerExtraRound = 4;
  return kChecks * check_interval + best_round / kRoundsPerExtraRound;
}

Targets with_balanced_weights(Targets targets, const Balance& balance, const RunContext& context) {
  if (!balance.has_uneven_weights) return targets;
  Buffer<double> weights(targets.labels.size(), context.memory, Use::Bulk);
  for (size_t row = 0; row < weights.size(); ++row)
    weights[row] = balance.balanced_weight(targets.weight(row), targets.labels[row]);
  targets.weights = std::move(weights).share();
  return targets;
}

}  // namespace

void Trial::transfer(Snapshot& state, const Task& task, int max_rounds) {
  state(settings.rounds, loss, scores, curve.x, curve.y);
  if (task.is_ranking()) scores.transfer_queries(state);
  state.require([&] {
    const bool has_valid_rounds = settings.rounds > 0 && settings.rounds <= max_rounds;
    const bool has_valid_curve = !curve.x.empty() && curve.x.size() == curve.y.size();
    return has_valid_rounds && has_valid_curve && scores.suits(task);
  });
}

CrossValidation::CrossValidation(TrainingData& data, const Task& task, std::vector<Fold> folds, StageName stage,
                                 const RunContext& context)
    : data_(data), task_(task), folds_(std::move(folds)), stage_(std::move(stage)), context_(context) {
  for (const Fold& fold : folds_) {
    matrices_.push_back(data.matrix_for(fold.fitted));
    held_out_rows_.insert(held_out_rows_.end(), fold.held_out.begin(), fold.held_out.end());
  }
  balanced_targets_ = with_balanced_weights(data.targets(), data.balance(), context);
  if (task.is_ranking()) {
    // About the standard deviation, over queries, of the difference between two like rankers' NDCG.
    constexpr double kDeviationOfQuery = 0.09;
    const size_t queries = count_ordered_queries(data.targets(), held_out_rows_);
    gain_by_luck_ = kDeviationOfQuery / std::sqrt(static_cast<double>(queries));
  }
}

double CrossValidation::work_per_round() const {
  // Nanoseconds for one tree.
  constexpr double kPerSummedCell = 1.5;    // for each cell that a row adds to, over all the levels
  constexpr double kPerRow = 12;            // its gradient, its way through the splits and its new score
  constexpr double kPerHistogramCell = 60;  // searching it in all the leaves
  const TrainingMatrix& matrix = *matrices_[0].matrix;
  const double work_on_rows =
      static_cast<double>(matrix.all_rows()) * (kPerSummedCell * matrix.cells_per_row() + kPerRow);
  const double work_on_histograms = kPerHistogramCell * static_cast<double>(matrix.cells());
  return (work_on_rows + work_on_histograms) * static_cast<double>(task_.outputs() * folds());
}

Trial CrossValidation::run(const Settings& settings, bool stops_early) {
  Trial trial{.settings = settings,
              .curve = {"round", std::string(task_.custom_loss ? kCustomLossMetric : loss_metric_name(task_))}};
  const StageName name = stage_ / fmt::format("trial {}", trials_);
  ++trials_;
  Stage stage(name, [&](Snapshot& state) { trial.transfer(state, task_, settings.rounds); });
  if (stage.was_restored()) return trial;
  boost(settings, stops_early, name / "rounds", trial);
  stage.keep(trial.settings.rounds);
  return trial;
}

CrossValidation::Boosters CrossValidation::make_boosters(const BoostingRules& rules) const {
  Boosters boosters(folds());
  context_.for_each_with_collective(folds(), [&](size_t fold, int) {
    BoostingRules fold_rules = rules;
    fold_rules.growth.monotone = matrices_[fold].monotone;
    boosters[fold].emplace(*matrices_[fold].matrix, data_.targets(), task_, folds_[fold].fitted, fold_rules, context_);
  });
  return boosters;
}

void CrossValidation::add_rounds(Boosters& boosters, int rounds_done, int count, const Trial& trial) const {
  context_.for_each_with_collective(folds(), [&](size_t fold, int) {
    for (int i = 0; i < count; ++i) {
      boosters[fold]->add_round();
      // Several folds run on threads of their own, which may not call the monitor.
      if (folds() == 1) report_progress(rounds_done + i, trial);
    }
  });
  report_progress(rounds_done + count, trial);
}

HeldOutScores CrossValidation::held_out_scores(const Boosters& boosters) const {
  HeldOutScores scores;
  for (size_t fold = 0; fold < folds(); ++fold) {
    const RowList& rows = folds_[fold].held_out;
    scores.add(data_.targets(), rows, boosters[fold]->scores_of(rows));
  }
  return scores;
}

// The balanced loss is one in which small rows show. Beside huge labels, it has absolute errors for squared ones.
double CrossValidation::criterion(const HeldOutScores& scores, double loss) const {
  if (!data_.balance().is_needed()) return loss;
  Task task = task_;
  if (data_.balance().has_uneven_labels && fits_plain_errors(task_)) task.objective = make_objective(Loss::Absolute);
  const double balanced_loss = scores.with_targets(balanced_targets_, held_out_rows_).loss(task, context_);
  return std::sqrt(loss) * std::sqrt(balanced_loss);
}

void CrossValidation::boost(const Settings& settings, bool stops_early, const StageName& name, Trial& trial) const {
  const int check_interval = rounds_between_checks(settings, stops_early);
  Boosters boosters = make_boosters(settings.rules);
  int rounds = 0;
  Stage stage(name, [&](Snapshot& state) {
    state(rounds);
    trial.transfer(state, task_, settings.rounds);
    for (std::optional<Booster>& booster : boosters) booster->transfer(state, rounds);
  });
  while (rounds < settings.rounds) {
    const bool is_first_check = rounds == 0;
    const int count = std::min(check_interval, settings.rounds - rounds);
    add_rounds(boosters, rounds, count, trial);
    rounds += count;

    HeldOutScores scores = held_out_scores(boosters);
    double loss = scores.loss(task_, context_);
    trial.curve.x.push_back(rounds);
    trial.curve.y.push_back(loss);
    loss = criterion(scores, loss);
    bool is_best = is_first_check || loss < trial.loss - kMinImprovement * std::abs(trial.loss);
    int best_round = is_best || !stops_early ? rounds : trial.settings.rounds;
    if (task_.is_ranking() && stops_early) {
      // The lowest point of a noisy curve is often a lucky early one, and too few rounds cost more than too many.
      const auto lowest = std::ranges::min_element(trial.curve.y);
      best_round = static_cast<int>(trial.curve.x[lowest - trial.curve.y.begin()]);
      is_best = loss <= *lowest + gain_by_luck_;
    }
    if (is_best || !stops_early) {
      trial.loss = loss;
      trial.settings.rounds = rounds;
      trial.scores = std::move(scores);
    }
    name.after_round(rounds, trial.curve.y.back());
    if (rounds - best_round >= patience(best_round, check_interval)) break;
    if (name.must_end()) break;
    stage.offer(rounds);
  }
}

void CrossValidation::report_progress(int rounds, const Trial& trial) const {
  constexpr double kUnknownFraction = -1;
  const Curve& curve = trial.curve;
  std::string detail;
  if (!curve.y.empty()) detail = fmt::format("round {}, {} {:.5g}", rounds, curve.y_name, curve.y.back());
  const std::string title = fmt::format("Trying {} leaves", trial.settings.rules.growth.max_leaves);
  context_.monitor.progress(title, kUnknownFraction, detail);
}

}  // namespace sparseflow::trees
